// The call tree, with a small chart over time on each node.
import { shortName, textAt, type View } from "./api";
import { type Call, linkCalls } from "./calls";
import { button, emptyNote, make, refill } from "./dom";
import { hasSource, isFound, openSource } from "./flame_canvas";
import { keep, recall } from "./kept";
import { Metrics } from "./metrics";
import { offered, type Panel, type Scene } from "./panel";
import { narrow } from "./question";
import { makeCell, makeHead } from "./table";

/** Nodes with at least this share are open until the user closes them. */
const OPEN_SHARE = 0.05;
/** In pixels. A line that would be indented further starts again at the left, with its depth. */
const WIDEST_INDENT = 280;

interface Line {
  call: Call;
  depth: number;
  indent: number;
  isOpen: boolean;
}

/** Which nodes the user has opened or closed, in one collector's tree and for one search. */
class Toggles {
  private readonly key: string;
  private readonly isOpenById: Record<string, boolean | undefined>;

  constructor({ experiment, collector, place }: Scene) {
    this.key = ["open nodes", experiment.id, collector.name, place.search].join(" ");
    this.isOpenById = JSON.parse(recall(this.key) || "{}") as Record<string, boolean>;
  }

  get(call: Call): boolean | undefined {
    return this.isOpenById[call.id];
  }

  set(call: Call, isOpen: boolean): void {
    this.isOpenById[call.id] = isOpen;
    keep(this.key, JSON.stringify(this.isOpenById));
  }
}

function listLines(root: Call, isOpen: (call: Call) => boolean): Line[] {
  const lines: Line[] = [];
  const add = (call: Call, depth: number, indent: number): void => {
    const line = { call, depth, indent, isOpen: isOpen(call) };
    lines.push(line);
    const further = indent + (call.children.length > 1 ? 14 : 5);
    if (line.isOpen) for (const child of call.children) add(child, depth + 1, further);
  };
  for (const call of root.children) add(call, 1, 0);
  return lines;
}

function makeName(line: Line, view: View, search: string, toggle: () => void): HTMLElement {
  const { call, depth, indent, isOpen } = line;
  const twisty = call.children.length ? button(isOpen ? "▾" : "▸", toggle) : make("span");
  const name = shortName(view, call.name);
  const showSource = (): void => {
    openSource(call);
  };
  const label = hasSource(call) ? button(name, showSource) : make("span", {}, name);
  twisty.tabIndex = label.tabIndex = -1;
  const cell = make(
    "td.text.call",
    { title: call.name },
    twisty,
    search && isFound(call, search) ? make("mark", {}, label) : label,
    Boolean(call.row.inlined) && make("span.tag", {}, "inlined"),
    indent >= WIDEST_INDENT && make("span.tag", {}, `depth ${depth}`),
    make("span.dim", {}, textAt(call.row, "object")),
  );
  cell.style.paddingLeft = `${8 + (indent % WIDEST_INDENT)}px`;
  return cell;
}

function onKey(event: KeyboardEvent, call: Call, setOpen: (isOpen: boolean) => void): void {
  const row = event.currentTarget as HTMLElement;
  if (event.key === "ArrowUp") (row.previousSibling as HTMLElement | null)?.focus();
  else if (event.key === "ArrowDown") (row.nextSibling as HTMLElement | null)?.focus();
  else if (event.key === "ArrowLeft") setOpen(false);
  else if (event.key === "ArrowRight") setOpen(true);
  else if (event.key === "Enter") openSource(call);
  else return;
  event.preventDefault();
}

export class Tree implements Panel {
  private readonly tools = make("div.tools");
  private readonly content = make("div");
  private readonly metrics = new Metrics(true);
  readonly element = make("div", {}, this.tools, this.content, this.metrics.element);

  private draw(scene: Scene, view: View, root: Call): void {
    const { search } = scene.place;
    const toggles = new Toggles(scene);
    const columns = view.columns.filter((column) => column.key !== "function");
    // A search gets only what it has found, and the way there.
    const isOpenAtFirst = (call: Call): boolean =>
      Boolean(search) || call.value >= OPEN_SHARE * root.value;
    const lines = listLines(root, (call) => toggles.get(call) ?? isOpenAtFirst(call));
    const rows = lines.map((line, index) => {
      const { call, depth, isOpen } = line;
      const setOpen = (wanted: boolean): void => {
        toggles.set(call, wanted);
        this.draw(scene, view, root);
      };
      const attributes: Record<string, string> = { "data-name": call.id, "aria-level": `${depth}` };
      if (call.children.length) attributes["aria-expanded"] = String(isOpen);
      const onkeydown = (event: KeyboardEvent): void => {
        onKey(event, call, setOpen);
      };
      return make(
        call.row.object === scene.state.python_object ? "tr.python" : "tr",
        { tabIndex: index ? -1 : 0, attributes, onkeydown },
        ...columns.map((column) => makeCell(call.row, column)),
        makeName(line, view, search, () => {
          setOpen(!isOpen);
        }),
      );
    });
    const table = make(
      "table.data.tree",
      { attributes: { role: "treegrid" } },
      makeHead(columns, "function"),
      make("tbody", {}, ...rows),
    );
    refill(this.content, rows.length ? table : emptyNote(search));
  }

  async load(scene: Scene): Promise<() => void> {
    const { place, experiment, collector, ask } = scene;
    const view = await ask({ ...narrow(offered(collector.tree), place), search: place.search });
    const hasMetrics = experiment.collectors.some((each) => each.charts);
    const drawMetrics = hasMetrics ? await this.metrics.load(scene) : null;
    const root = linkCalls(view);
    const scrollKey = ["tree scroll", experiment.id, collector.name].join(" ");
    return () => {
      const notes = [view.title, view.rows.length > 0 && view.footer];
      refill(this.tools, make("span.dim", {}, notes.filter(Boolean).join(". ")));
      this.metrics.element.hidden = !hasMetrics;
      this.content.classList.toggle("upper", hasMetrics);
      this.draw(scene, view, root);
      // An element forgets how far it was scrolled while another tab is open.
      this.content.scrollTop ||= Number(recall(scrollKey));
      this.content.onscroll = () => {
        keep(scrollKey, String(this.content.scrollTop));
      };
      drawMetrics?.();
    };
  }
}
