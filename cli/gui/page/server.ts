// Requests to the expsh that serves the page.
import { accept, type Answer, type State, type View } from "./api";
import { argumentsOf, commandOf, type Question } from "./question";

export class Unreachable extends Error {}
/** The page's token is not that of the expsh that now answers. */
export class Forbidden extends Error {}

async function get<T>(path: string, parameters: Record<string, string>): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const query = new URLSearchParams({ token, ...parameters });
  const response = await fetch(`${path}?${query.toString()}`).catch(() => {
    throw new Unreachable();
  });
  if (response.status === 403) throw new Forbidden();
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

/** An empty x means the experiment that has the prompt's focus. */
export async function fetchState(x: string): Promise<State> {
  return get<State>("/state", { x });
}

export async function fetchView(x: string, question: Question): Promise<View> {
  const path = question.isComparison ? "/compare" : "/view";
  const view = accept(await get<Answer>(path, { x, arguments: argumentsOf(question) }));
  return { ...view, command: commandOf(question, x) };
}

export async function fetchCoverage(x: string): Promise<View> {
  return accept(await get<Answer>("/coverage", { x }));
}
