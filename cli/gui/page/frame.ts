// What is around the panel: the header, the tabs, the notes and the commands.
import type { Collector, State } from "./api";
import { Banner } from "./banner";
import { button, make, refill } from "./dom";
import { makeHeader } from "./header";
import { makeNotices } from "./notices";
import { go, type Place } from "./place";
import type { Tab } from "./tabs";

function openTab({ key, view }: Tab): void {
  go({ tab: key, view: view ?? "" });
}

export class Frame {
  readonly banner = new Banner();
  private readonly header = make("header");
  private readonly notices = make("div.notices", { attributes: { role: "status" } });
  private readonly tabs = make("nav.tabs", { attributes: { "aria-label": "Views" } });
  private readonly search = make("input", {
    type: "search",
    placeholder: "Search  /",
    ariaLabel: "Search",
  });
  private readonly command = make("code");
  private readonly otherCommands = make("div.others", { hidden: true });
  private readonly more = button("", () => {
    this.otherCommands.hidden = !this.otherCommands.hidden;
  });
  readonly held = make("span.held", { hidden: true }, "Held while text is selected");
  readonly notes = make("div.notes", { attributes: { role: "status" } });
  readonly main = make("main");
  private shown: Tab[] = [];

  constructor(axis: HTMLElement) {
    const copy = button("Copy", () => {
      void navigator.clipboard.writeText(this.command.textContent);
    });
    const tabbar = make("div.tabbar", {}, this.tabs, this.search);
    const top = make("div.top", {}, this.banner.element, this.header, this.notices, axis, tabbar);
    const label = make("span.dim", {}, "At the prompt");
    const foot = [this.otherCommands, label, this.command, this.held, this.more, copy];
    document.body.append(top, this.notes, this.main, make("footer", {}, ...foot));
    this.showCommands([]);
    new ResizeObserver(() => {
      document.documentElement.style.setProperty("--top", `${top.offsetHeight}px`);
    }).observe(top);
    this.search.oninput = () => {
      go({ search: this.search.value }, true);
    };
    addEventListener("keydown", (event) => {
      this.onKey(event);
    });
  }

  private onKey(event: KeyboardEvent): void {
    if (event.key === "Escape" && event.target === this.search) this.search.blur();
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey)
      return;
    const tab = this.shown[Number(event.key) - 1] as Tab | undefined;
    if (tab) openTab(tab);
    else if (event.key === "/") this.search.focus();
    else if (event.key === "Escape") go({ span: "", targets: "", focus: "", detail: "" });
    else return;
    event.preventDefault();
  }

  drawHeader(state: State, collector: Collector | undefined, place: Place): void {
    const { experiment } = state;
    document.title = `${experiment ? `Experiment ${experiment.id}` : "No experiment"} · expsh`;
    refill(this.header, ...makeHeader(state, collector, place));
    refill(this.notices, ...makeNotices(experiment));
  }

  drawTabs(tabs: Tab[], open: Tab | undefined, place: Place): void {
    this.shown = tabs;
    const buttons = tabs.map((tab, i) =>
      button(
        tab.title,
        () => {
          openTab(tab);
        },
        tab === open,
        i < 9 ? `Key ${i + 1}` : "",
      ),
    );
    refill(this.tabs, ...buttons);
    this.search.disabled = !open || Boolean(open.hasNoSearch);
    if (document.activeElement !== this.search) this.search.value = place.search;
  }

  /** The first command gives the panel's main view. A button shows the others. */
  showCommands(commands: string[]): void {
    const [first = "expStatus", ...others] = new Set(commands);
    refill(this.command, first);
    refill(this.otherCommands, ...others.map((command) => make("samp", {}, command)));
    refill(this.more, `${others.length} more`);
    this.more.hidden = !others.length;
    this.otherCommands.hidden ||= !others.length;
  }
}
