// A list at the side of a panel, from which the user chooses what the panel shows.
import { type Row, shortName, type View } from "./api";
import { button, type Child, emptyNote, make } from "./dom";
import { figureAt } from "./format";

export interface Item {
  row: Row;
  name: string;
  remark?: string; // tells it from another item of the same name
  isChosen: boolean;
  choose: () => void;
}

export function makeList(view: View, items: Item[], search: string): Child[] {
  if (!items.length) return [emptyNote(search)];
  const lines = items.map(({ row, name, remark, isChosen, choose }) => {
    const isAmbiguous = items.some((other) => other.name === name && other.row !== row);
    const label = `${shortName(view, name)}${isAmbiguous && remark ? ` (${remark})` : ""}`;
    return make(
      "div",
      { title: name, attributes: { "data-name": label } },
      make("span.dim", {}, figureAt(row, "percent", "percent")),
      button(label, choose, isChosen),
    );
  });
  return [...lines, view.footer && make("p.dim", {}, `${view.footer} Search finds any.`)];
}
