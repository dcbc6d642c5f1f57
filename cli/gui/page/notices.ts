// Lines that say what has happened to the experiment, or what a saved page lacks.
import { type Experiment, type Row, textAt } from "./api";
import { button, type Child, make } from "./dom";
import { go } from "./place";
import { type Saved, saved } from "./saved";
import { threadTargets } from "./targets";

const HITS_SHOWN = 3;

function describeHit(hit: Row): Child {
  const at = (key: string): string => textAt(hit, key);
  const rank = at("rank") && `, rank ${at("rank")},`;
  const thread = `${at("host")} pid ${at("pid")}${rank} thread ${at("thread")}`;
  const line = at("file") && ` at ${at("file").replace(/.*\//, "")}:${at("line")}`;
  const signal = at("signal") && `, on ${at("signal")}`;
  const choose = (): void => {
    go({ targets: threadTargets([hit]) });
  };
  return make(
    "div.stop",
    {},
    `Breakpoint #${at("id")} stopped the job: `,
    button(thread, choose, undefined, "Select this thread"),
    ` in ${at("function")}${line}${signal}`,
  );
}

function describeOmissions({ views, collectors_left_out: collectors }: Saved): string {
  const cut = Object.values(views).some((view) => view && "saved" in view && view.saved.is_cut);
  const omissions = [
    collectors.length > 0 && `the data of ${collectors.join(", ")}`,
    cut && "the rest of the longest lists, as their last lines say",
    "the source of all but the ten largest functions",
    "other metrics",
    "comparisons",
  ];
  return `This saved page leaves out: ${omissions.filter(Boolean).join("; ")}.`;
}

export function makeNotices(experiment: Experiment | null): Child[] {
  if (saved) return [make("div", {}, describeOmissions(saved))];
  if (!experiment) return [];
  const { hits, last_copy: copy } = experiment;
  return [
    ...hits.slice(0, HITS_SHOWN).map(describeHit),
    hits.length > HITS_SHOWN &&
      make("div.stop", {}, `${hits.length - HITS_SHOWN} more threads are at breakpoints.`),
    copy && make("div", {}, `A copy of the experiment was saved in ${copy}.`),
  ];
}
