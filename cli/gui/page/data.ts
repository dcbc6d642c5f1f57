// Where the page's data comes from: expsh, or in a saved page the file itself.
import { accept, type State, type View } from "./api";
import type { Question } from "./question";
import { saved } from "./saved";
import { answerFromFile } from "./saved_views";
import { fetchCoverage, fetchState, fetchView } from "./server";

export async function getState(x: string): Promise<State> {
  return saved ? saved.state : fetchState(x);
}

export async function getView(x: string, question: Question): Promise<View> {
  return saved ? answerFromFile(saved, question) : fetchView(x, question);
}

export async function getCoverage(x: string): Promise<View> {
  return saved ? accept(saved.coverage) : fetchCoverage(x);
}
