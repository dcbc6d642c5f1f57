// The page's main loop. It polls the experiment's state, and shows the place anew when that state
// or the address has changed.
import type { State } from "./api";
import { getState } from "./data";
import { make } from "./dom";
import { hasSelectedText } from "./hold";
import { go, here, type Place } from "./place";
import { Forbidden, Unreachable } from "./server";
import { frame, markLoaded, say, show } from "./stage";
import { hideTip } from "./tip";

/**
 * In milliseconds. After a refresh the page waits at least as long as the refresh took, so that it
 * leaves the machine's time to the collection.
 */
const SHORTEST_PAUSE = 400;
/** In milliseconds. A running expsh gives its state at once, whatever else it is doing. */
const LONGEST_SILENCE = 2000;

let wake: (() => void) | null = null;
let shown = ""; // the state and the place that are on the screen

/** Gets the state, and says so if expsh takes long. */
async function pollState(x: string): Promise<State> {
  const timer = setTimeout(() => {
    frame.banner.say("expsh does not answer. If it was suspended with Ctrl-Z, fg resumes it.");
  }, LONGEST_SILENCE);
  try {
    return await getState(x);
  } finally {
    clearTimeout(timer);
  }
}

/** A long view and a suspended expsh look alike, so the state is polled while a view is awaited. */
async function showWhilePolling(state: State, place: Place): Promise<boolean> {
  let isPolling = false;
  const poll = async (): Promise<void> => {
    isPolling = true;
    await pollState(place.x);
    isPolling = false;
    frame.banner.say("");
  };
  const timer = setInterval(() => {
    if (!isPolling) poll().catch(showTrouble);
  }, LONGEST_SILENCE / 2);
  try {
    return await show(state, place);
  } finally {
    clearInterval(timer);
  }
}

function showTrouble(error: unknown): void {
  if (error instanceof Forbidden)
    frame.banner.askForAddress("This address is that of an earlier expsh.", true);
  else if (error instanceof Unreachable)
    frame.banner.askForAddress(
      "expsh has exited, or can no longer be reached. This is the last that it sent.",
      false,
    );
  else frame.banner.say(String(error));
  if (!shown) say(make("p.empty"));
}

async function refresh(place: Place, hasMoved: boolean): Promise<void> {
  const state = await pollState(place.x);
  frame.banner.say("");
  // From now on the page stays with this experiment, wherever the prompt's focus goes.
  if (state.experiment && !place.x) {
    go({ x: String(state.experiment.id) }, true);
    return;
  }
  const now = JSON.stringify([state, place]);
  const isHeld = !hasMoved && hasSelectedText(frame.main);
  frame.held.hidden = !isHeld || now === shown;
  if (now === shown || isHeld || (document.hidden && !hasMoved)) return;
  const isWhole = await showWhilePolling(state, place);
  shown = isWhole ? now : "partly";
}

async function follow(): Promise<never> {
  say(make("p.empty", {}, "Loading…"));
  for (let hash: string | null = null; ;) {
    const began = performance.now();
    const place = here();
    const hasMoved = hash !== location.hash;
    hash = location.hash;
    await refresh(place, hasMoved).catch(showTrouble);
    markLoaded(place);
    if (hash !== location.hash) continue;
    await new Promise<void>((resolve) => {
      wake = resolve;
      setTimeout(resolve, Math.max(SHORTEST_PAUSE, performance.now() - began));
    });
  }
}

addEventListener("hashchange", () => {
  frame.main.ariaBusy = "true";
  hideTip();
  wake?.();
});
void follow();
