// The rows of a tree view, linked into a tree.
import { numberAt, type Row, textAt, type View } from "./api";

export interface Call {
  name: string;
  row: Row;
  value: number; // inclusive
  parent: Call | null;
  children: Call[];
}

/** Builds the tree under one root. In a profile without stacks, each function goes under its object. */
export function linkCalls({ rows, about }: View, byObject = false): Call {
  const root: Call = { name: "all", row: {}, value: 0, parent: null, children: [] };
  const add = (parent: Call, name: string, row: Row): Call =>
    parent.children[parent.children.push({ name, row, value: 0, parent, children: [] }) - 1];
  const calls: Call[] = [];
  for (const row of rows) {
    const object = textAt(row, "object");
    const value = numberAt(row, `inclusive_${about.metric}`);
    let parent = row.parent === null ? root : calls[numberAt(row, "parent")];
    if (byObject && object)
      parent = root.children.find((call) => call.name === object) ?? add(root, object, { object });
    calls.push(Object.assign(add(parent, textAt(row, "function"), row), { value }));
    if (row.parent === null)
      for (let above: Call | null = parent; above; above = above.parent) above.value += value;
  }
  return root;
}

export function pathOf(call: Call): string {
  return call.parent?.parent
    ? `${pathOf(call.parent)}\n${call.name}`
    : call.parent
      ? call.name
      : "";
}

/** Returns the last call along the path that the tree has. */
export function follow(root: Call, path: string): Call {
  let call = root;
  for (const name of path.split("\n")) {
    const child = call.children.find((each) => each.name === name);
    if (!child) break;
    call = child;
  }
  return call;
}
