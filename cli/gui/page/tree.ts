// The call tree, with a small chart over time on each node.
import { textAt } from "./api";
import { type Call, linkCalls, pathOf } from "./calls";
import { button, make, refill } from "./dom";
import { Metrics } from "./metrics";
import type { Panel, Scene } from "./panel";
import { go, narrow, quote } from "./place";
import { makeCell } from "./table";

/** Nodes with at least this share are open until the user closes them. */
const OPEN_SHARE = 0.05;

export class Tree implements Panel {
  private readonly tools = make("div.tools");
  private readonly content = make("div");
  private readonly metrics = new Metrics(true);
  readonly element = make("div", {}, this.tools, this.content, this.metrics.element);
  private readonly toggled = new Map<string, boolean>();

  private onKey(event: KeyboardEvent, call: Call, draw: () => void): void {
    const row = event.currentTarget as HTMLElement;
    if (event.key === "ArrowUp" || event.key === "ArrowDown")
      (
        (event.key === "ArrowUp" ? row.previousSibling : row.nextSibling) as HTMLElement | null
      )?.focus();
    else if (event.key === "Enter") go({ tab: "source", source: quote(call.name) });
    else if (event.key === "ArrowLeft" || event.key === "ArrowRight")
      this.toggled.set(pathOf(call), event.key === "ArrowRight");
    else return;
    event.preventDefault();
    draw();
  }

  async load(scene: Scene): Promise<() => void> {
    const { place, experiment, collector, ask } = scene;
    const view = await ask(
      narrow(collector.tree ?? `${quote(collector.name)} -v calltrees,timeline`, place),
    );
    const drawMetrics = await this.metrics.load(scene);
    const hasMetrics = experiment.collectors.some((each) => each.charts);
    const root = linkCalls(view);
    const search = place.search.toLowerCase();
    const isMatch = (call: Call): boolean =>
      Boolean(search) && call.name.toLowerCase().includes(search);
    const hasMatch = (call: Call): boolean =>
      call.children.some((child) => isMatch(child) || hasMatch(child));
    const columns = view.columns.filter((column) => column.key !== "function");

    const draw = (): void => {
      const rows: HTMLElement[] = [];
      const add = (call: Call, depth: number, indent: number): void => {
        const path = pathOf(call);
        const isOpen =
          this.toggled.get(path) ??
          (search ? hasMatch(call) : call.value >= OPEN_SHARE * root.value);
        const toggle = (): void => {
          this.toggled.set(path, !isOpen);
          draw();
        };
        const twisty = call.children.length
          ? Object.assign(button(isOpen ? "▾" : "▸", toggle), { tabIndex: -1 })
          : make("span");
        const label = Object.assign(
          button(call.name, () => {
            go({ tab: "source", source: quote(call.name) });
          }),
          { tabIndex: -1 },
        );
        const name = make(
          "td.text.call",
          { title: call.name },
          twisty,
          isMatch(call) ? make("mark", {}, label) : label,
          Boolean(call.row.inlined) && make("span.tag", {}, "inlined"),
          make("span.dim", {}, textAt(call.row, "object")),
        );
        name.style.paddingLeft = `${8 + indent}px`;
        const attributes = {
          "data-name": path,
          "aria-level": String(depth),
          ...(call.children.length && { "aria-expanded": String(isOpen) }),
        };
        rows.push(
          make(
            "tr",
            {
              tabIndex: rows.length ? -1 : 0,
              attributes,
              onkeydown: (event) => {
                this.onKey(event, call, draw);
              },
            },
            ...columns.map((column) => makeCell(call.row, column)),
            name,
          ),
        );
        if (isOpen)
          for (const child of call.children)
            add(child, depth + 1, indent + (call.children.length > 1 ? 14 : 5));
      };
      for (const call of root.children) add(call, 1, 0);
      const head = make(
        "thead",
        {},
        make(
          "tr",
          {},
          ...columns.map((column) => make(`th.${column.kind}`, {}, column.label)),
          make("th", {}, "function"),
        ),
      );
      refill(
        this.tools,
        make("span.dim", {}, [view.title, view.footer].filter(Boolean).join(". ")),
      );
      refill(
        this.content,
        rows.length
          ? make(
              "table.data.tree",
              { attributes: { role: "treegrid" } },
              head,
              make("tbody", {}, ...rows),
            )
          : make("p.empty", {}, "There is no data for this selection."),
      );
    };
    return () => {
      this.metrics.element.hidden = !hasMetrics;
      this.content.classList.toggle("upper", hasMetrics);
      draw();
      drawMetrics();
    };
  }
}
