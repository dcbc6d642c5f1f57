// Light or dark: what the user has chosen, or else what the system prefers.
import { keep, recall } from "./kept";

const preference = matchMedia("(prefers-color-scheme: dark)");

function apply(): void {
  const chosen = recall("theme", "localStorage");
  document.documentElement.dataset.theme = chosen || (preference.matches ? "dark" : "light");
  dispatchEvent(new Event("resize")); // has the canvases drawn again
}

export function isDark(): boolean {
  return document.documentElement.dataset.theme === "dark";
}

export function toggleTheme(): void {
  keep("theme", isDark() ? "light" : "dark", "localStorage");
  apply();
}

preference.onchange = apply;
apply();
