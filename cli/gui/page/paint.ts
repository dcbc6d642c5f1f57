// Canvases and their colours, which follow the style sheet.
import { make } from "./dom";
import { isDark } from "./theme";

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

const SERIES = [
  "#3b7ddd",
  "#ef8a3a",
  "#3fae7c",
  "#d9586b",
  "#8e6fd8",
  "#2fb0c4",
  "#c9a227",
  "#c76bb5",
];
export const SERIES_COUNT = SERIES.length;

export function seriesColour(index: number): string {
  return index < SERIES_COUNT ? SERIES[index] : colour("faint");
}

/** Returns a colour that is near the background for 0 and most intense for 1, in either theme. */
export function heatColour(share: number): string {
  return isDark()
    ? `hsl(${275 + 135 * share} ${45 + 50 * share}% ${22 + 46 * share}%)`
    : `hsl(${48 - 62 * share} ${95 - 20 * share}% ${87 - 52 * share}%)`;
}

/** Clears a canvas and fits it to its size on the screen. Coordinates are then in CSS pixels. */
export function begin(
  canvas: HTMLCanvasElement,
  height: number,
  width = canvas.clientWidth,
): CanvasRenderingContext2D {
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${colour("font")}`;
  context.letterSpacing = "0.01px"; // stops fonts from drawing the x of 0x as ×
  context.textBaseline = "middle";
  return context;
}

/** Returns the colours of heatColour as a bar for a legend, for shares that go by their root. */
export function heatScale(): HTMLElement {
  const stops = [0, 0.1, 0.25, 0.5, 0.75, 1].map(
    (share) => `${heatColour(Math.sqrt(share))} ${100 * share}%`,
  );
  const scale = make("span.scale");
  scale.style.background = `linear-gradient(to right, ${stops.join()})`;
  return scale;
}

/** Draws the first form of a text that fits, or else as much of the last as does. */
export function fitText(
  context: CanvasRenderingContext2D,
  forms: string[],
  x: number,
  y: number,
  room: number,
): void {
  const text =
    forms.find((form) => context.measureText(form).width <= room) ?? forms[forms.length - 1];
  const width = context.measureText(text).width;
  const length = Math.floor((text.length * room) / width) - 2;
  if (width <= room) context.fillText(text, x, y);
  else if (length > 1) context.fillText(`${text.slice(0, length)}…`, x, y, room);
}

export function sparkline(values: (number | null)[], width = 180): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  canvas.style.width = `${width}px`;
  const context = begin(canvas, 16, width);
  const known = values.map((value) => value ?? 0);
  const [lowest, highest] = [Math.min(...known, 0), Math.max(...known, 0)];
  const scale = 15 / (highest - lowest || 1);
  const floor = 16 + lowest * scale;
  const step = width / values.length;
  context.fillStyle = SERIES[0];
  known.forEach((value, i) => {
    const height = Math.sign(value) * Math.max(Math.abs(value) * scale, 1);
    context.fillRect(i * step, floor - height, step - (step > 3 ? 0.75 : 0), height);
  });
  return canvas;
}
