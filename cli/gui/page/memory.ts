// A heap: its live bytes over time, and the flame graph of the code that has allocated them.
import { make } from "./dom";
import { Flame } from "./flame";
import { offered, type Panel, type Scene } from "./panel";
import { drawChart, listCharts } from "./readings";
import { Tracks } from "./track";

const HEIGHT = 56;

export class Memory implements Panel {
  private readonly tracks = new Tracks();
  private readonly flame = new Flame();
  readonly element = make("div.metrics", {}, this.tracks.element, this.flame.element);

  async load(scene: Scene): Promise<() => void> {
    const { place, collector, ask } = scene;
    const drawFlame = collector.flame ? await this.flame.load(scene) : null;
    const { targets, zoom: span } = place;
    const charts = listCharts([await ask({ view: offered(collector.heap), targets, span })]);
    return () => {
      const tracks = this.tracks.arrange(charts.map(({ name }) => `Chart of ${name}`));
      charts.forEach((chart, i) => {
        drawChart(tracks[i], chart, HEIGHT);
      });
      this.flame.element.hidden = !drawFlame;
      drawFlame?.();
    };
  }
}
