// The rows of a tree view, or of a comparison of two trees, linked into a tree.
import { numberAt, type Row, textAt, type View } from "./api";

export interface Call {
  /** Stands for the functions and objects on the way here, and so outlasts a refresh. */
  id: string;
  name: string;
  row: Row;
  value: number; // inclusive
  parent: Call | null;
  children: Call[];
}

/** Returns a short text that two different texts share only by rare chance. */
export function digest(text: string): string {
  let [low, high] = [0x811c9dc5, 0x1234567];
  for (let i = 0; i < text.length; i++) {
    low = Math.imul(low ^ text.charCodeAt(i), 0x01000193);
    high = Math.imul(high + text.charCodeAt(i), 0x5bd1e995) ^ (high >>> 15);
  }
  return `${(low >>> 0).toString(36)}${(high >>> 0).toString(36)}`;
}

function makeRoot(): Call {
  return { id: "", name: "all", row: {}, value: 0, parent: null, children: [] };
}

function addCall(parent: Call, name: string, object: string, row: Row, value: number): Call {
  const id = digest(`${parent.id}\n${object}\n${name}`);
  const call = { id, name, row, value, parent, children: [] };
  parent.children.push(call);
  return call;
}

function sumUp(call: Call): void {
  call.value = call.children.reduce((sum, child) => sum + child.value, 0);
}

/** Builds the tree under one root. In a profile without stacks, each function goes under its object. */
export function linkCalls({ rows, about }: View, byObject = false): Call {
  const root = makeRoot();
  const objects = new Map<string, Call>();
  const calls: Call[] = [];
  for (const row of rows) {
    const object = textAt(row, "object");
    let parent = row.parent === null ? root : calls[numberAt(row, "parent")];
    if (byObject && object && parent === root) {
      parent = objects.get(object) ?? addCall(root, object, "", { object }, 0);
      objects.set(object, parent);
    }
    const value = numberAt(row, `inclusive_${about.metric}`);
    calls.push(addCall(parent, textAt(row, "function"), object, row, value));
  }
  objects.forEach(sumUp);
  sumUp(root);
  return root;
}

/** A call's value is the mean of its shares on the two sides, so one that has gone keeps a place. */
export function linkDifferences({ rows }: View): Call {
  const root = makeRoot();
  const calls = new Map([[0, root]]);
  for (const row of rows) {
    const parent = calls.get(numberAt(row, "above"));
    const value = (numberAt(row, "percent_1") + numberAt(row, "percent_2")) / 2;
    if (parent)
      calls.set(numberAt(row, "node"), addCall(parent, textAt(row, "function"), "", row, value));
  }
  sumUp(root);
  return root;
}

/** Returns the call with this id, or the root if the tree has none. */
export function findCall(root: Call, id: string): Call {
  const calls = [root];
  for (const call of calls) {
    if (call.id === id) return call;
    calls.push(...call.children);
  }
  return root;
}
