// Locks, and for the chosen one the threads that have waited for it and those that held it.
import { numberAt, type Row, shortName, textAt, type View } from "./api";
import { type Bar, makeBars } from "./bars";
import { make, refill } from "./dom";
import { figureAt, kindOf, processName } from "./format";
import { makeList } from "./list";
import { offered, type Panel, type Scene } from "./panel";
import { go } from "./place";
import { narrow } from "./question";
import { saved } from "./saved";

export class Locks implements Panel {
  private readonly list = make("nav.list", { attributes: { "aria-label": "Locks" } });
  private readonly content = make("div");
  readonly element = make("div.split", {}, this.list, this.content);

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const views = offered(collector.locks);
    const locks = await ask({ ...narrow(views.all, place), search: place.search });
    const named = locks.rows.filter((row) => textAt(row, views.lock_field));
    const chosen = place.lock || textAt(named[0] ?? {}, views.lock_field);
    const only = { field: views.lock_field, value: chosen };
    const waiters = await ask({ ...narrow(views.waiters, place), only });
    const holders = await ask({ ...narrow(views.holders, place), only });
    const items = named.map((row) => {
      const name = textAt(row, views.lock_field);
      const choose = (): void => {
        go({ lock: name });
      };
      return { row, name, isChosen: name === chosen, choose };
    });

    const holderOf = (row: Row): string =>
      numberAt(row, views.holder_field) < 0 ? "" : `thread ${textAt(row, views.holder_field)}`;
    const nameWaiter = (row: Row): string => {
      const caller = shortName(waiters, textAt(row, "function"));
      const holder = holderOf(row) && ` → ${holderOf(row)}`;
      return `${processName(row)} thread ${textAt(row, "thread")} in ${caller}${holder}`;
    };
    const nameHolder = (row: Row): string =>
      `${processName(row)} ${holderOf(row) || "(holder not known)"}`;
    const barsOf = ({ rows, about }: View, name: (row: Row) => string): Bar[] =>
      rows.map((row) => ({
        label: name(row),
        value: numberAt(row, about.metric),
        figure: figureAt(row, about.metric, kindOf(collector, about.metric)),
      }));

    return () => {
      const { metric } = waiters.about;
      const cards = make(
        "div.cards",
        {},
        makeBars(
          `Who waited, and for whom (${metric})`,
          barsOf(waiters, nameWaiter),
          waiters.footer,
        ),
        makeBars(`Who held it meanwhile (${metric})`, barsOf(holders, nameHolder), holders.footer),
      );
      const title = make("span.dim", {}, saved ? "" : waiters.title);
      refill(this.list, ...makeList(locks, items, place.search));
      refill(
        this.content,
        chosen && make("div.tools", {}, make("b", {}, chosen), title),
        chosen && cards,
      );
    };
  }
}
