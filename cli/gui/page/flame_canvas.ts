// Draws a flame graph, and follows the mouse and the arrow keys on it.
import type { View } from "./api";
import type { Call } from "./calls";
import { make } from "./dom";
import { type Box, layOut } from "./flame_layout";
import type { Look } from "./flame_looks";
import { begin, colour, fitText } from "./paint";
import { go } from "./place";
import { functionOf } from "./targets";
import { hideTip, showTip } from "./tip";

const ROW = 19;

export interface Graph {
  view: View;
  focus: Call;
  look: Look;
  search: string;
}

export function hasSource({ row }: Call): boolean {
  return Boolean(row.function && row.object);
}

export function openSource(call: Call): void {
  if (hasSource(call)) go({ tab: "source", source: functionOf(call.row) });
}

export function isFound({ name, parent }: Call, search: string): boolean {
  return parent !== null && name.toLowerCase().includes(search.toLowerCase());
}

/** Returns a box's text in ever shorter forms. The last has a C++ name without its scopes. */
function labelsOf({ call, remark }: Box, { view, look }: Graph): string[] {
  const shorter = view.short_names[call.name];
  const names = Array.isArray(shorter) ? [call.name, ...shorter] : [call.name];
  const withoutParameters = names[names.length - 1].replace(/(?<=.)\([^()]*\)[^()]*$/, "");
  names.push(withoutParameters.replace(/^.*::(?=.)/, ""));
  return names.map((name) => `${look.prefix(call)}${name} ${remark}`.trimEnd());
}

function findNeighbour(boxes: Box[], box: Box, key: string): Box | undefined {
  const level = boxes.filter((each) => each.depth === box.depth);
  const callees = boxes.filter((each) => each.parent === box).sort((a, b) => b.width - a.width);
  if (key === "ArrowUp") return box.parent ?? undefined;
  if (key === "ArrowDown") return callees[0];
  return level[level.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
}

export class FlameCanvas {
  readonly element = make("canvas.flame", { tabIndex: 0, attributes: { role: "img" } });
  boxes: Box[] = [];
  private markedId = ""; // of the call that the arrow keys are at

  /** Returns the box that the arrow keys are at, while the graph has the keyboard's focus. */
  get marked(): Box | undefined {
    if (!this.element.matches(":focus-visible")) return undefined;
    return this.boxes.find((box) => box.call.id === this.markedId);
  }

  private boxAt({ offsetX, offsetY }: MouseEvent): Box | undefined {
    const depth = Math.floor(offsetY / ROW);
    return this.boxes.find(
      (box) => box.depth === depth && box.left <= offsetX && offsetX < box.left + box.width,
    );
  }

  private onKey(event: KeyboardEvent, redraw: () => void): void {
    const box = this.boxes.find((each) => each.call.id === this.markedId) ?? this.boxes[0];
    if (event.key === "Enter" && event.shiftKey) openSource(box.call);
    else if (event.key === "Enter") go({ focus: box.call.id });
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    this.markedId = (findNeighbour(this.boxes, box, event.key) ?? box).call.id;
    redraw();
  }

  private listen({ look }: Graph, redraw: () => void): void {
    const canvas = this.element;
    canvas.onmousemove = (event) => {
      const box = this.boxAt(event);
      const hint = box && hasSource(box.call) ? "Shift and click for its source" : "";
      showTip(event, box ? [...look.describe(box.call), box.remark, hint] : []);
    };
    canvas.onmouseleave = hideTip;
    canvas.onclick = (event) => {
      const box = this.boxAt(event);
      if (box && event.shiftKey) openSource(box.call);
      else if (box) go({ focus: box.call.id });
    };
    canvas.onkeydown = (event) => {
      if (this.boxes.length) this.onKey(event, redraw);
    };
    canvas.onfocus = canvas.onblur = redraw;
  }

  /** `redraw` draws the whole panel again, for when the keyboard has moved. */
  draw(graph: Graph, redraw: () => void): void {
    const { focus, look, search } = graph;
    this.boxes = focus.value > 0 ? layOut(focus, this.element.clientWidth) : [];
    const rows = this.boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0);
    const context = begin(this.element, ROW * rows);
    const [ink, marked] = [colour("text"), this.marked];
    for (const box of this.boxes) {
      const top = box.depth * ROW;
      context.globalAlpha = !search || isFound(box.call, search) ? 1 : 0.3;
      context.fillStyle = look.fill(box.call);
      context.fillRect(box.left, top, Math.max(box.width - 1, 0.5), ROW - 1);
      context.fillStyle = context.strokeStyle = ink;
      if (box.width > 24)
        fitText(context, labelsOf(box, graph), box.left + 4, top + ROW / 2, box.width - 8);
      if (box === marked) context.strokeRect(box.left + 0.5, top + 0.5, box.width - 2, ROW - 2);
    }
    this.element.ariaLabel = `Flame graph of ${focus.name}. The arrow keys move, and Enter zooms.`;
    this.listen(graph, redraw);
  }
}
