// A strip with a mark wherever a log has lines. Its tooltip has the lines nearest to the mouse.
import { numberAt, type Row, seriesOf, shownAt, textAt, type View } from "./api";
import { getView } from "./data";
import { make, refill } from "./dom";
import { plural } from "./format";
import { seriesColour } from "./paint";
import { spanOf } from "./place";
import type { Question } from "./question";
import { saved } from "./saved";
import type { Track } from "./track";

const LINES_SHOWN = 6;
const NANOSECONDS = 9; // decimals

export interface Log {
  name: string;
  experiment: string;
  counts: View;
  lines: Question; // for all of them, before a span is chosen
}

/** Asks for the last lines before a time and the first after it, within a distance. */
async function findLines(log: Log, time: number, distance: number): Promise<Row[]> {
  const { from, to } = log.counts.about;
  const view = saved ? log.lines.view : log.lines.view.replace(/\d+$/, String(LINES_SHOWN));
  const ask = async (begin: number, end: number, sort: string): Promise<Row[]> => {
    if (end - begin < 10 ** -NANOSECONDS) return [];
    const span = spanOf(begin, end, NANOSECONDS);
    return (await getView(log.experiment, { ...log.lines, view, span, sort })).rows;
  };
  const before = await ask(Math.max(time - distance, from), time, "");
  const after = await ask(time, Math.min(time + distance, to), "time:up");
  const distanceOf = (row: Row): number => Math.abs(numberAt(row, "time") - time);
  return [...before, ...after]
    .sort((a, b) => distanceOf(a) - distanceOf(b))
    .slice(0, LINES_SHOWN)
    .sort((a, b) => numberAt(a, "time") - numberAt(b, "time"));
}

/** It looks close by first, so that a long log is not read whole for each move of the mouse. */
async function describeLines(log: Log, time: number): Promise<string[]> {
  const { from, to, step } = log.counts.about;
  const near = await findLines(log, time, step);
  const rows = near.length < LINES_SHOWN ? await findLines(log, time, to - from) : near;
  return rows.map(
    (row) => `${shownAt(row, "time") ?? ""} s ${textAt(row, "host")}: ${textAt(row, "text")}`,
  );
}

export function drawLog(track: Track, log: Log): void {
  const { from, step, metric, totals } = log.counts.about;
  const count = make("span.dim", {}, ` ${plural(totals[metric], "line")}`);
  refill(track.label, make("span", {}, log.name, count));
  track.draw(18, ({ context, x }) => {
    context.fillStyle = seriesColour(3);
    for (const row of log.counts.rows)
      seriesOf(row).forEach((lines, i) => {
        const left = x(from + i * step);
        if (lines) context.fillRect(left, 3, Math.max(x(from + (i + 1) * step) - left, 2), 12);
      });
  });
  track.describe = async (time) => [
    `${log.name}, the lines nearest to ${time.toFixed(3)} s`,
    ...(await describeLines(log, time)),
  ];
}
