// The one tooltip, which follows the mouse and always fits the window.
import { make, refill } from "./dom";

const MOST_LINES = 14;

const tip = make("div.tip", { hidden: true });
document.body.append(tip);

/** The first line is the heading. With no lines, the tooltip is hidden. */
export function showTip(event: MouseEvent, lines: string[]): void {
  const [heading, ...rest] = lines.filter(Boolean);
  const shown = rest.length > MOST_LINES ? [...rest.slice(0, MOST_LINES - 1), "…"] : rest;
  tip.hidden = !heading;
  refill(tip, make("b", {}, heading), ...shown.map((line) => make("div", {}, line)));
  tip.style.left = "0"; // so that its width is not that of the room at its last place
  const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24);
  const top = Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8);
  tip.style.left = `${Math.max(left, 0)}px`;
  tip.style.top = `${Math.max(top, 0)}px`;
}

export function hideTip(): void {
  tip.hidden = true;
}
