"""The page: its first paint, and what it costs the collection."""

import json
import time
from contextlib import closing
from typing import Iterator

from browser import Browser
from common import Figure, duration, medians, running, shell
from harness import until
from queries import make_experiments


def first_paint() -> Iterator[Figure]:
    """Headless Chromium, on the experiments of `opening`."""
    make_experiments()
    with closing(Browser()) as browser, shell("expRestore one.expdb", "expRestore ten.expdb") as sh:

        def load(experiment: int, selector: str) -> float:
            url = json.dumps(sh(f"openGui -x {experiment}")[0]["url"])
            browser("await page.goto('about:blank')")
            took = duration(
                lambda: browser(
                    f"await page.goto({url}); await page.waitForFunction(() => document.querySelector('{selector}'))"
                )
            )
            browser("await page.waitForSelector('.axis canvas')")
            return took

        one, ten, axis_one, axis_ten = medians(
            5,
            lambda: load(1, "table.data"),
            lambda: load(2, "table.data"),
            lambda: load(1, ".axis canvas"),
            lambda: load(2, ".axis canvas"),
        )
    yield Figure(
        "The page's overview and top ten, of ten million samples",
        "s",
        ten,
        "one million",
        one,
        goal=2,
    )
    yield Figure("Until its time axis is there too", "s", axis_ten, goal=0.5)
    yield Figure("The same, of one million", "s", axis_one)


def open_page() -> Iterator[Figure]:
    """The browser is on the same cores, which the program leaves half idle."""
    with closing(Browser()) as browser, running("crowd", 700, 100) as program:
        with shell(f"expCreate -v running {program.target} pcsamp sampling_rate=1000") as sh:
            url = sh("expView -gui -v timeline")[0]["url"]

            def samples_a_second(address: str) -> float:
                browser(f"await page.goto({json.dumps(address)})")
                before, began = sh.total(), time.monotonic()
                time.sleep(4)
                return (sh.total() - before) / (time.monotonic() - began)

            def delay() -> float:
                before = browser.ink()
                return duration(lambda: until(lambda: browser.ink() != before))

            without, with_page = medians(
                5, lambda: samples_a_second("about:blank"), lambda: samples_a_second(url)
            )
            yield Figure(
                "Samples a second from 700 threads, with their heat map open",
                "",
                with_page,
                "no page",
                without,
            )
            delay()
            yield Figure("The time between its refreshes, after 40 s", "s", medians(5, delay)[0])


BENCHMARKS = [first_paint, open_page]
