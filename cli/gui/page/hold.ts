// Keeps the page still while the user presses a mouse button or has text selected.

let isPressed = false;
let waiting: (() => void)[] = [];

function release(): void {
  // The click comes after the button is let go, and must still find what was under the mouse.
  setTimeout(() => {
    isPressed = false;
    for (const resume of waiting) resume();
    waiting = [];
  });
}

addEventListener(
  "pointerdown",
  (event) => {
    // A context menu or an open list takes the button's release for itself.
    isPressed = event.button === 0 && !(event.target instanceof HTMLSelectElement);
  },
  true,
);
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, true);
addEventListener("blur", release);

export async function buttonRelease(): Promise<void> {
  if (isPressed) await new Promise<void>((resume) => waiting.push(resume));
}

export function hasSelectedText(within: HTMLElement): boolean {
  const selection = getSelection();
  return Boolean(selection?.toString()) && within.contains(selection?.anchorNode ?? null);
}
