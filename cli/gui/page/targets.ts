// Rows' hosts, processes, threads and functions, written as the prompt's options choose them.
import { numberAt, type Row, textAt } from "./api";
import { formatRanges } from "./format";
import { quote } from "./question";

export function compareThreads(a: Row, b: Row): number {
  return (
    numberAt(a, "rank") - numberAt(b, "rank") ||
    textAt(a, "host").localeCompare(textAt(b, "host"), "en", { numeric: true }) ||
    numberAt(a, "pid") - numberAt(b, "pid") ||
    numberAt(a, "thread") - numberAt(b, "thread")
  );
}

export function hostTarget(row: Row): string {
  return `-h ${quote(textAt(row, "host"))}`;
}

export function processTarget(row: Row): string {
  return `${hostTarget(row)} -p ${textAt(row, "pid")}`;
}

export function threadTargets(rows: Row[]): string {
  const processes = new Map<string, number[][]>();
  for (const row of rows.filter((each) => textAt(each, "thread")).sort(compareThreads)) {
    const ranges = processes.get(processTarget(row)) ?? [];
    const thread = numberAt(row, "thread");
    const last = ranges[ranges.length - 1] as number[] | undefined;
    if (last?.[1] === thread - 1) last[1] = thread;
    else ranges.push([thread, thread]);
    processes.set(processTarget(row), ranges);
  }
  return [...processes].map(([key, ranges]) => `${key} -t ${formatRanges(ranges)}`).join("; ");
}

/** Returns the value for -f that means the row's function, and no other. */
export function functionOf(row: Row): string {
  return quote(`${textAt(row, "object")}:${textAt(row, "function")}`);
}

/** Widens targets, of the forms that this file writes, to their whole hosts. */
export function hostsOf(targets: string): string {
  return [...new Set(targets.split("; ").map((target) => target.split(" -p ")[0]))].join("; ");
}

/** Whether targets, of the forms that this file writes, choose a row's host, process or thread. */
export function areTargetsOf(targets: string, row: Row): boolean {
  return targets.split("; ").some((target) => {
    const [owner, threads = ""] = target.split(" -t ");
    if (owner === hostTarget(row)) return true;
    if (owner !== processTarget(row)) return false;
    if (!threads || row.thread === undefined) return true;
    return threads.split(",").some((range) => {
      const [first, last = first] = range.split(":").map(Number);
      return typeof row.thread === "number" && first <= row.thread && row.thread <= last;
    });
  });
}
