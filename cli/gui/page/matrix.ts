// What each rank has sent to each other. With many ranks a cell is a block of them, and a click
// zooms in.
import { numberAt, type Row, type View } from "./api";
import { button, emptyNote, make, refill } from "./dom";
import { figureAt, format, formatRanges, kindOf, roundStep } from "./format";
import { begin, colour, heatColour, heatScale } from "./paint";
import { offered, type Panel, type Scene } from "./panel";
import { go } from "./place";
import { both, narrow } from "./question";
import { saved } from "./saved";
import { hideTip, showTip } from "./tip";

// In pixels
const LEFT = 64;
const TOP = 34;
const LARGEST_CELL = 64;
/** A click zooms in on this many cells around it, each way. */
const CELLS_ZOOMED = 32;

interface Grid {
  rows: Row[];
  block: number; // ranks a cell
  firstPeer: number;
  lastPeer: number;
  columns: number;
}

function cellsOf(row: Row): number[] {
  return row.peers as number[];
}

function makeGrid({ rows, about }: View): Grid {
  const { block = 1, first_peer: firstPeer = 0, last_peer: lastPeer = 0 } = about;
  return { rows, block, firstPeer, lastPeer, columns: rows.length && cellsOf(rows[0]).length };
}

function nameRanks(first: number, last: number): string {
  return `rank${last > first ? "s" : ""} ${formatRanges([[first, last]])}`;
}

/** The address keeps a zoom as four numbers: the first and last sender, and the same of receivers. */
function conditionOf(detail: string, peer: string): string {
  const [a, b, c, d] = detail.split(",").map(Number);
  return `rank >= ${a} && rank <= ${b} && ${peer} >= ${c} && ${peer} <= ${d}`;
}

function zoomAround({ rows, block, firstPeer }: Grid, x: number, y: number): void {
  const around = (rank: number): number[] => {
    const first = Math.max(rank - (CELLS_ZOOMED / 2) * block, 0);
    return [first, first + CELLS_ZOOMED * block - 1];
  };
  go({ detail: [...around(numberAt(rows[y], "rank")), ...around(firstPeer + x * block)].join() });
}

function paintAxes(context: CanvasRenderingContext2D, grid: Grid, cell: number): void {
  const { rows, block, firstPeer, columns } = grid;
  const listTicks = (first: number, count: number, distance: number): number[] => {
    const step = Math.max(roundStep(count * block, (count * cell) / distance), 1);
    const start = Math.ceil(first / step) * step;
    const length = Math.ceil((first + count * block - start) / step);
    return Array.from({ length }, (_, i) => start + i * step);
  };
  const offsetOf = (rank: number, first: number): number => ((rank - first + 0.5) * cell) / block;
  const firstRank = numberAt(rows[0], "rank");
  context.fillStyle = colour("dim");
  context.fillText("to rank →", LEFT, 8);
  context.fillText("from ↓", 0, TOP + 8);
  context.textAlign = "center";
  for (const rank of listTicks(firstPeer, columns, 40))
    context.fillText(String(rank), LEFT + offsetOf(rank, firstPeer), TOP - 9);
  context.textAlign = "right";
  for (const rank of listTicks(firstRank, rows.length, 24))
    context.fillText(String(rank), LEFT - 5, TOP + offsetOf(rank, firstRank));
}

function paintCells(
  context: CanvasRenderingContext2D,
  grid: Grid,
  cell: number,
  most: number,
): void {
  const edge = (index: number): number => Math.round(index * cell);
  const gap = cell >= 8 ? 1 : 0;
  context.fillStyle = colour("raised");
  context.fillRect(LEFT, TOP, edge(grid.columns), edge(grid.rows.length));
  grid.rows.forEach((row, y) => {
    cellsOf(row).forEach((value, x) => {
      if (value <= 0) return;
      context.fillStyle = heatColour(Math.sqrt(value / most));
      const [width, height] = [edge(x + 1) - edge(x) - gap, edge(y + 1) - edge(y) - gap];
      context.fillRect(LEFT + edge(x), TOP + edge(y), width, height);
    });
  });
}

export class Matrix implements Panel {
  private readonly tools = make("div.tools");
  private readonly canvas = make("canvas.matrix", {
    attributes: { role: "img", "aria-label": "What each rank has sent to each other" },
  });
  private readonly note = make("div");
  readonly element = make("div", {}, this.tools, make("div.padded", {}, this.canvas), this.note);

  private listen(grid: Grid, cell: number, describe: (x: number, y: number) => string[]): void {
    const cellAt = ({ offsetX, offsetY }: MouseEvent): [number, number] | null => {
      const [x, y] = [Math.floor((offsetX - LEFT) / cell), Math.floor((offsetY - TOP) / cell)];
      return x >= 0 && x < grid.columns && y >= 0 && y < grid.rows.length ? [x, y] : null;
    };
    this.canvas.onmousemove = (event) => {
      const at = cellAt(event);
      showTip(event, at ? describe(...at) : []);
    };
    this.canvas.onmouseleave = hideTip;
    this.canvas.onclick = (event) => {
      const at = cellAt(event);
      if (at && grid.block > 1 && !saved) zoomAround(grid, ...at);
    };
  }

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const zoom = place.detail && conditionOf(place.detail, offered(collector.peer_field));
    const where = zoom ? both(place.where, zoom) : place.where;
    const view = await ask(narrow(offered(collector.matrix), { ...place, where }));
    const grid = makeGrid(view);
    const { metric } = view.about;
    const kind = kindOf(collector, metric);
    const most = Math.max(...grid.rows.map((row) => Math.max(...cellsOf(row))), 0);
    const describe = (x: number, y: number): string[] => {
      const row = grid.rows[y];
      const senders = nameRanks(numberAt(row, "rank"), numberAt(row, "last_rank"));
      const peer = grid.firstPeer + x * grid.block;
      return [
        `${senders} → ${nameRanks(peer, Math.min(peer + grid.block - 1, grid.lastPeer))}`,
        `${metric}: ${format(kind, cellsOf(row)[x])}`,
        `to all that are shown: ${figureAt(row, metric, kind)}`,
      ];
    };
    const zoomOut = (): void => {
      go({ detail: "" });
    };

    return () => {
      const blocks = `A cell sums ${grid.block} by ${grid.block} ranks.${saved ? "" : " Click to zoom."}`;
      refill(
        this.tools,
        place.detail && button("Zoom out", zoomOut),
        make("span.dim", {}, view.title),
        grid.block > 1 && make("span.dim", {}, blocks),
        most > 0 && make("span.legend.right", {}, "0", heatScale(), format(kind, most)),
      );
      refill(this.note, !grid.rows.length && emptyNote(""));
      this.canvas.hidden = !grid.rows.length;
      if (!grid.rows.length) return;
      const room = innerHeight - this.canvas.getBoundingClientRect().top - scrollY - 56 - TOP;
      const cell = Math.min(
        Math.max(room, 256) / Math.max(grid.rows.length, grid.columns),
        LARGEST_CELL,
      );
      const context = begin(this.canvas, TOP + Math.ceil(cell * grid.rows.length));
      paintCells(context, grid, cell, most);
      paintAxes(context, grid, cell);
      this.listen(grid, cell, describe);
    };
  }
}
