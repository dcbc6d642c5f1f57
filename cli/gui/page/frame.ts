// What is around the panel: the header, the filters, the tabs and the command.
import { type Collector, saved, type State } from "./api";
import { button, type Child, choices, make, refill } from "./dom";
import { isDark } from "./paint";
import { go, type Key, type Place } from "./place";

interface Tab {
  title: string;
  tab: string;
  view?: string;
}

function tabsOf(collector: Collector | undefined, all: Collector[]): Tab[] {
  const general: [string, string, unknown][] = [
    ["Overview", "overview", true],
    ["Aggregations", "aggregations", collector?.aggregations],
    ["Lanes", "lanes", collector?.lanes],
    ["Threads", "threads", collector?.heat],
    ["Flame graph", "flame", collector?.flame],
    ["Call tree", "tree", collector?.inverted],
    ["Source", "source", collector?.source],
    ["Files", "files", collector?.files],
    ["Table", "table", collector],
    ["Metrics", "metrics", all.some((each) => each.charts)],
  ];
  const declared = (collector?.views ?? []).map(({ name }) => ({
    title: name,
    tab: "view",
    view: name,
  }));
  return [
    ...general.filter((each) => each[2]).map(([title, tab]) => ({ title, tab })),
    ...declared,
  ];
}

/** Returns the tab to show after the user has chosen another collector. */
function tabFor(collector: Collector | undefined, tab: string): string {
  if (collector?.charts) return ["", "overview", "table"].includes(tab) ? tab : "metrics";
  return ["view", "files", "lanes", "aggregations"].includes(tab) ? "view" : tab;
}

function setTheme(theme: string | null): void {
  document.documentElement.dataset.theme =
    theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dispatchEvent(new Event("resize"));
}

function chip(place: Place, key: Key, label: string): Child {
  const remove = Object.assign(
    button("×", () => {
      go({ [key]: "" });
    }),
    { ariaLabel: `Remove ${label} ${place[key]}` },
  );
  return (
    place[key] &&
    make(
      "span.chip",
      { title: place[key] },
      make("span", {}, `${label} ${place[key]}`),
      !saved && remove,
    )
  );
}

export class Frame {
  private readonly header = make("header");
  private readonly tabs = make("nav.tabs", { attributes: { "aria-label": "Views" } });
  private readonly search = make("input", {
    type: "search",
    placeholder: "Search  /",
    ariaLabel: "Search",
  });
  private readonly command = make("code");
  private readonly banner = make("div.banner", { hidden: true, attributes: { role: "alert" } });
  readonly notes = make("div.notes", { attributes: { role: "status" } });
  readonly main = make("main");
  private shown: Tab[] = [];

  constructor(axis: HTMLElement) {
    const copy = button("Copy", () => {
      void navigator.clipboard.writeText(this.command.textContent);
    });
    const top = make(
      "div.top",
      {},
      this.banner,
      this.header,
      axis,
      make("div.tabbar", {}, this.tabs, this.search),
    );
    document.body.append(
      top,
      this.notes,
      this.main,
      make("footer", {}, make("span.dim", {}, "At the prompt"), this.command, copy),
    );
    this.search.oninput = () => {
      go({ search: this.search.value }, true);
    };
    addEventListener("keydown", (event) => {
      this.onKey(event);
    });
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      setTheme(null);
    };
    setTheme(null);
  }

  private open({ tab, view }: Tab): void {
    go({ tab, view: view ?? "", sort: "", search: "" });
  }

  private onKey(event: KeyboardEvent): void {
    if (event.key === "Escape" && event.target === this.search) this.search.blur();
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey)
      return;
    const tab = this.shown[Number(event.key) - 1] as Tab | undefined;
    if (tab) this.open(tab);
    else if (event.key === "/") this.search.focus();
    else if (event.key === "Escape")
      go(saved ? { focus: "" } : { span: "", targets: "", focus: "", detail: "" });
    else return;
    event.preventDefault();
  }

  draw({ experiments, experiment }: State, collector: Collector | undefined, place: Place): void {
    const fresh = {
      metric: "",
      by: "",
      sort: "",
      focus: "",
      source: "",
      view: "",
      where: "",
      functions: "",
      file: "",
    };
    const name = experiment ? `Experiment ${experiment.id}` : "No experiment";
    const metrics = saved ? [] : (collector?.metrics.map((metric) => metric.name) ?? []);
    const metric = make(
      "select",
      { ariaLabel: "Metric", attributes: { "data-name": "metric" } },
      ...["", ...metrics].map((value) =>
        make(
          "option",
          { value, defaultSelected: value === place.metric },
          value || "default metric",
        ),
      ),
    );
    metric.onchange = () => {
      go({ metric: metric.value });
    };
    document.title = `${name} · expsh`;
    refill(
      this.header,
      make("h1", {}, "expsh"),
      experiments.length > Number(Boolean(experiment)) && !saved
        ? choices(
            "Experiment",
            experiments.map((id) => `Experiment ${id}`),
            name,
            (chosen) => {
              go({ x: chosen.split(" ")[1], targets: "", span: "", zoom: "" });
            },
          )
        : make("b", {}, name),
      experiment &&
        make(
          `span.state.${saved ? "saved" : experiment.state}`,
          {},
          saved ? `saved ${new Date(1000 * saved.time).toLocaleString()}` : experiment.state,
        ),
      collector &&
        choices(
          "Collector",
          experiment?.collectors.map((each) => each.name) ?? [],
          collector.name,
          (chosen) => {
            go({
              ...fresh,
              collector: chosen,
              tab: tabFor(
                experiment?.collectors.find((each) => each.name === chosen),
                place.tab,
              ),
            });
          },
        ),
      metrics.length > 1 && metric,
      chip(place, "targets", ""),
      chip(place, "functions", "-f"),
      chip(place, "where", "where"),
      chip(place, "zoom", "zoomed to"),
      chip(place, "span", "-I"),
      place.span &&
        !saved &&
        button("Zoom in", () => {
          go({ zoom: place.span });
        }),
      make(
        "span.right.dim",
        {},
        saved ? "Selecting needs expsh" : !place.span && collector && "Drag along time to select",
      ),
      button("Theme", () => {
        setTheme(isDark() ? "light" : "dark");
      }),
    );
    this.shown = tabsOf(collector, experiment?.collectors ?? []);
    const isOpen = ({ tab, view }: Tab): boolean =>
      tab === (place.tab || "overview") &&
      (!view || view === (place.view || collector?.views.find(Boolean)?.name));
    refill(
      this.tabs,
      ...this.shown.map((tab, i) =>
        Object.assign(
          button(
            tab.title,
            () => {
              this.open(tab);
            },
            isOpen(tab),
          ),
          { title: i < 9 ? `Key ${i + 1}` : "" },
        ),
      ),
    );
    if (document.activeElement !== this.search) this.search.value = place.search;
  }

  showCommand(command: string): void {
    refill(this.command, command);
  }

  showTrouble(text: string): void {
    this.banner.hidden = !text;
    refill(this.banner, text);
  }
}
