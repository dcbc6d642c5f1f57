// Where each call of a flame graph goes.
import type { Call } from "./calls";

/** Above a box that is zoomed into, more callers than this share one row. */
const CALLERS_SHOWN = 6;
/** A function that calls itself this many times in a row gets one box for them all. */
const SHORTEST_FOLD = 4;
/** Such calls are folded as long as the inner ones keep this part of the outermost's width. */
const FOLDED_SHARE = 0.9;
export const DEEPEST = 400;

export interface Box {
  call: Call;
  parent: Box | null;
  left: number;
  width: number;
  depth: number;
  remark: string; // about further calls that the box stands for
}

/** Returns the calls of the function by itself that take nearly all of this one, outermost first. */
function listRecursion(call: Call): Call[] {
  const isSame = (child: Call): boolean =>
    child.name === call.name && child.value >= FOLDED_SHARE * call.value;
  const run = [call];
  for (let next = call.children.find(isSame); next; next = next.children.find(isSame))
    run.push(next);
  return run.length >= SHORTEST_FOLD ? run : [call];
}

function layOutCallers(focus: Call, width: number): Box[] {
  const callers: Call[] = [];
  for (let call = focus.parent; call; call = call.parent) callers.unshift(call);
  const hidden = callers.length > CALLERS_SHOWN ? callers.length - CALLERS_SHOWN : 0;
  callers.splice(1, hidden);
  const boxes: Box[] = [];
  for (const [depth, call] of callers.entries()) {
    const remark = hidden && depth === 1 ? `(under ${hidden} more)` : "";
    boxes.push({ call, parent: boxes[depth - 1] ?? null, left: 0, width, depth, remark });
  }
  return boxes;
}

export function layOut(focus: Call, width: number): Box[] {
  const boxes = layOutCallers(focus, width);
  const widthOf = (call: Call): number => (width * call.value) / focus.value;
  const place = (call: Call, parent: Box | null, left: number): void => {
    const depth = parent ? parent.depth + 1 : 0;
    if (!(widthOf(call) >= 0.5) || depth > DEEPEST) return;
    const run = listRecursion(call);
    const remark = run.length > 1 ? `× ${run.length}` : "";
    const box = { call, parent, left, width: widthOf(call), depth, remark };
    boxes.push(box);
    const callees = run.flatMap((each, i) => each.children.filter((child) => child !== run[i + 1]));
    // In order of name, so that boxes keep their places as data comes.
    callees.sort((a, b) => (`${a.name} ${a.id}` < `${b.name} ${b.id}` ? -1 : 1));
    let next = left;
    for (const callee of callees) {
      place(callee, box, next);
      next += Math.max(widthOf(callee), 0);
    }
  };
  place(focus, boxes[boxes.length - 1] ?? null, 0);
  return boxes;
}
