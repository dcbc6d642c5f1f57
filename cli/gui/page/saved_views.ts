// Answers a question from a saved page's own data. Where that cannot be done in full, the answer
// says so, and its command leaves out what was not applied.
import { accept, numberAt, Refusal, type Row, textAt, type View } from "./api";
import { endsOf, exported, spanOf } from "./place";
import { commandOf, type Question } from "./question";
import { loadParts, type Parts, type Saved, type SavedView } from "./saved";
import { pickRows } from "./saved_rows";
import { sumParts } from "./saved_sums";
import { areTargetsOf, functionOf, hostsOf, threadTargets } from "./targets";

/** A view, and the part of the selection that it shows. */
interface Selected {
  view: View;
  targets?: string;
  span?: string;
}

function withWarning(view: View, warning: string): View {
  return { ...view, warnings: [...view.warnings, warning] };
}

/** Returns targets that choose these owners among all of the experiment's threads. */
function nameOwners(targets: string, owners: Row[], parts: Parts): string {
  const isWithinExport = Boolean(exported.targets) && parts.level === "thread";
  return (isWithinExport && threadTargets(owners)) || targets;
}

function selectInParts(view: View, parts: Parts, { targets = "", span = "" }: Question): Selected {
  const isTooFine =
    (parts.level !== "thread" && targets.includes(" -t ")) ||
    (parts.level === "host" && targets.includes(" -p "));
  if (isTooFine)
    throw new Refusal(`This view is large, so the saved page has it only by ${parts.level}.`);
  const owners = Object.values(parts.owners).filter(
    (owner) => !targets || areTargetsOf(targets, owner),
  );
  const [from, to] = endsOf(span) ?? [parts.from, parts.to];
  const first = Math.max(Math.floor((from - parts.from) / parts.step + 1e-6), 0);
  const end = Math.ceil((Math.min(to, parts.to) - parts.from) / parts.step - 1e-6);
  const summed = sumParts(view, parts, new Set(owners), first, Math.max(end, first));
  const shownSpan = span && spanOf(summed.about.from, summed.about.to);
  const rounding = `The saved page has this view in steps of ${parts.step} s, so it shows ${shownSpan}.`;
  return {
    view: shownSpan === span ? summed : withWarning(summed, rounding),
    targets: targets && nameOwners(targets, owners, parts),
    span: shownSpan,
  };
}

/** A rate is the mean over the span before its time, and counts if that reaches into the selection. */
function isInSpan(row: Row, span: string | undefined): boolean {
  const [from, to] = endsOf(span ?? "") ?? [-Infinity, Infinity];
  const time = numberAt(row, "time");
  return row.span ? from < time && time - numberAt(row, "span") < to : from <= time && time < to;
}

function select(saved: Saved, view: SavedView, question: Question): Selected {
  const { span } = question;
  if (!question.targets && !span) return { view };
  if (view.saved.parts) return selectInParts(view, loadParts(saved, view.saved.parts), question);
  const hasReadings = view.rows.every((row) => row.metric !== undefined);
  // The rows of readings and lines say only of which host they are.
  const isByHost = hasReadings || view.saved.keeps_last;
  const targets = question.targets && isByHost ? hostsOf(question.targets) : question.targets;
  const rows = view.rows.filter((row) => !targets || areTargetsOf(targets, row));
  if (view.saved.is_singly) {
    const inSpan = rows.filter((row) => isInSpan(row, span));
    return { view: { ...view, title: "", rows: inSpan }, targets, span };
  }
  if (hasReadings) {
    const warning = "In a saved page, the metrics' figures are those of the whole time.";
    return { view: span ? withWarning({ ...view, rows }, warning) : { ...view, rows }, targets };
  }
  const warning = "The saved page cannot select within this view, so it shows all that was saved.";
  return { view: withWarning(view, warning) };
}

/** The default source is that of the largest function in the whole file, so a selection names it. */
function findImpliedFunction(whole: View): string {
  const isSource = whole.columns.some((column) => column.key === "line");
  const row = whole.rows.find((each) => each.object);
  return isSource && row ? functionOf(row) : "";
}

export function answerFromFile(saved: Saved, question: Question): View {
  const { only, functions = "" } = question;
  const answer = saved.views[functions ? `${question.view} -f ${functions}` : question.view];
  if (!answer) throw new Refusal("The saved page does not have this view.");
  const whole = accept(answer);
  const { view, targets = "", span = "" } = select(saved, whole, question);
  const rows = view.rows.filter((row) => !only || textAt(row, only.field) === only.value);
  const named = functions || findImpliedFunction(whole);
  const asked: Question = {
    ...question,
    metric: whole.saved.metric ? exported.metric : "",
    functions: whole.saved.functions ? exported.functions : named,
    where: whole.saved.where ? exported.where : "",
    targets: targets || exported.targets,
    span: span || exported.span,
  };
  return { ...pickRows({ ...view, rows }, whole, question), command: commandOf(asked, "") };
}
