// Canvases and their colours, which follow the style sheet.

export function isDark(): boolean {
  return document.documentElement.dataset.theme === "dark";
}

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

export function hashOf(text: string): number {
  let hash = 7;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) >>> 0;
  return hash;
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

/** Draws as much of a text as fits. */
export function fitText(
  context: CanvasRenderingContext2D,
  text: string,
  x: number,
  y: number,
  room: number,
): void {
  const width = context.measureText(text).width;
  const length = Math.floor((text.length * room) / width) - 2;
  if (width <= room) context.fillText(text, x, y);
  else if (length > 1) context.fillText(`${text.slice(0, length)}…`, x, y, room);
}

export function sparkline(values: (number | null)[], width = 180): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  canvas.style.width = `${width}px`;
  const context = begin(canvas, 16, width);
  const highest = Math.max(...values.map((value) => value ?? 0));
  const step = width / values.length;
  context.fillStyle = SERIES[0];
  values.forEach((value, i) => {
    const height = value ? Math.max((15 * value) / highest, 1) : 0;
    context.fillRect(i * step, 16 - height, step - (step > 3 ? 0.75 : 0), height);
  });
  return canvas;
}
