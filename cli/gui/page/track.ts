// A strip on the time axis that all charts share, with its pauses, hits, selection and cursor.
import { numberAt, type Row } from "./api";
import { make } from "./dom";
import { begin, colour } from "./paint";
import { go, type Place, spanOf } from "./place";
import { hideTip, showTip } from "./tip";

export const SLICE = 0.1;

/** The span of time that all tracks share. The axis sets it before any track is drawn. */
export const clock = {
  from: 0,
  to: 1,
  marks: [] as Row[],
  selected: null as [number, number] | null,
};

function shareOf(time: number): number {
  return (time - clock.from) / (clock.to - clock.from);
}

function setShare(name: string, time: number): void {
  document.body.style.setProperty(`--${name}`, `${100 * Math.max(0, Math.min(shareOf(time), 1))}%`);
}

let dragged: [number, number] | null = null;

export function showSelection(): void {
  const span = dragged ?? clock.selected;
  document.body.classList.toggle("has-selection", span !== null);
  setShare("from", span?.[0] ?? clock.from);
  setShare("to", span?.[1] ?? clock.to);
}

export function widen(a: number, b: number): [number, number] {
  const from = Math.floor(Math.min(a, b) / SLICE + 1e-6) * SLICE;
  return [from, Math.max(Math.ceil(Math.max(a, b) / SLICE - 1e-6) * SLICE, from + SLICE)];
}

export interface Surface {
  context: CanvasRenderingContext2D;
  width: number;
  x: (time: number) => number;
}

export class Track {
  readonly label = make("div.label");
  private readonly canvas = make("canvas");
  private readonly band = make("div.band", { hidden: true });
  readonly plot = make(
    "div.plot",
    {},
    this.canvas,
    make("div.before"),
    make("div.after"),
    make("div.cursor"),
    this.band,
  );
  readonly element = make("div.track", {}, this.label, this.plot);
  private grip: { time: number; x: number; y: number } | null = null;

  private span: { from: number; to: number } = clock;
  private zoom?: (from: number, to: number) => void;

  private hovered: MouseEvent | null = null;
  private isDescribing = false;

  /** Returns the lines of the tooltip for a point. It may ask expsh for them. */
  describe: (time: number, y: number) => string[] | Promise<string[]> = () => [];
  /** Returns what a drag between two heights selects in addition to time, such as threads. */
  pick?: (top: number, bottom: number) => Partial<Place>;

  constructor(description: string) {
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", description);
    this.plot.onpointerdown = (event) => {
      if (event.button) return;
      this.grip = this.pointOf(event);
      this.plot.setPointerCapture(event.pointerId);
    };
    this.plot.onpointermove = (event) => {
      this.move(event);
    };
    this.plot.onpointerup = (event) => {
      this.drop(event);
    };
    this.plot.onpointerleave = () => {
      document.body.classList.remove("has-cursor");
      this.hovered = null;
      hideTip();
    };
  }

  /** Gives the track a span of its own in place of the shared axis. A drag then zooms in. */
  detach(from: number, to: number, zoom: (from: number, to: number) => void): void {
    this.element.classList.add("own");
    this.span = { from, to };
    this.zoom = zoom;
  }

  private pointOf(event: MouseEvent): { time: number; x: number; y: number } {
    const box = this.canvas.getBoundingClientRect();
    const x = Math.max(0, Math.min(event.clientX - box.left, box.width));
    return {
      time: this.span.from + (x / box.width) * (this.span.to - this.span.from),
      x,
      y: Math.max(0, Math.min(event.clientY - box.top, box.height - 1)),
    };
  }

  /** Has one description under way at a time, and ends with that of the mouse's last place. */
  private async describeHovered(): Promise<void> {
    const event = this.hovered;
    if (!event || this.isDescribing) return;
    this.isDescribing = true;
    const { time, y } = this.pointOf(event);
    try {
      const lines = await this.describe(time, y);
      if (this.hovered) showTip(this.hovered, lines);
    } catch {
      hideTip(); // the main loop reports trouble with expsh
    }
    this.isDescribing = false;
    if (this.hovered !== event) await this.describeHovered();
  }

  private move(event: MouseEvent): void {
    const point = this.pointOf(event);
    document.body.classList.toggle("has-cursor", !this.zoom);
    setShare("cursor", point.time);
    this.hovered = this.grip ? null : event;
    if (!this.grip) {
      void this.describeHovered();
      return;
    }
    hideTip();
    if (this.zoom) {
      this.band.hidden = false;
      Object.assign(this.band.style, {
        left: `${Math.min(point.x, this.grip.x)}px`,
        width: `${Math.abs(point.x - this.grip.x)}px`,
      });
      return;
    }
    dragged = Math.abs(point.x - this.grip.x) > 4 ? widen(this.grip.time, point.time) : null;
    showSelection();
    this.band.hidden = !this.pick;
    this.band.style.top = `${Math.min(point.y, this.grip.y)}px`;
    this.band.style.height = `${Math.abs(point.y - this.grip.y)}px`;
  }

  private drop(event: MouseEvent): void {
    const [grip, point] = [this.grip, this.pointOf(event)];
    this.grip = dragged = null;
    this.band.hidden = true;
    if (!grip) return;
    const isWide = Math.abs(point.x - grip.x) > 4;
    if (this.zoom) {
      if (isWide) this.zoom(Math.min(grip.time, point.time), Math.max(grip.time, point.time));
      return;
    }
    const rows =
      !isWide || Math.abs(point.y - grip.y) > 6
        ? this.pick?.(Math.min(grip.y, point.y), Math.max(grip.y, point.y))
        : {};
    go(
      isWide ? { span: spanOf(...widen(grip.time, point.time)), ...rows } : (rows ?? { span: "" }),
    );
  }

  draw(height: number, content: (surface: Surface) => void): void {
    const context = begin(this.canvas, height);
    const width = this.canvas.clientWidth;
    const x = (time: number): number =>
      ((time - this.span.from) / (this.span.to - this.span.from)) * width;
    const mark = (state: string, fill: string): void => {
      context.fillStyle = colour(fill);
      for (const row of clock.marks.filter((each) => each.state === state)) {
        if (numberAt(row, "from") > this.span.to) continue;
        const left = Math.min(x(numberAt(row, "from")), width - 1);
        context.fillRect(left, 0, Math.max(x(numberAt(row, "to")) - left, 1), height);
      }
    };
    mark("paused", "pause");
    content({ context, width, x });
    mark("hit", "hit");
  }
}

/** Tracks that stay the same elements from one refresh to the next, so that a drag survives it. */
export class Tracks {
  readonly element = make("div.tracks");
  private known = new Map<string, Track>();

  /** Returns a track for each description. */
  arrange(descriptions: string[]): Track[] {
    const names = descriptions.map((text, i) =>
      descriptions.indexOf(text) < i ? `${text} ${i}` : text,
    );
    const tracks = names.map((name) => this.known.get(name) ?? new Track(name));
    if (names.join("\n") !== [...this.known.keys()].join("\n"))
      this.element.replaceChildren(...tracks.map((track) => track.element));
    this.known = new Map(names.map((name, i) => [name, tracks[i]]));
    return tracks;
  }
}
