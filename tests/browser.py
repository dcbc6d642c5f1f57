"""The page as a user handles it, and real Chromium, through browser.js."""

import json
import shutil

from harness import ROOT, Lines, until

FIND_BUTTON = """(name, within) => [...document.querySelectorAll(`${within} button`)].find(
    (each) => (each.ariaLabel ?? each.textContent) === name && each.offsetParent)"""
FIND_BOX = """(element) => {
    if (!element) return null;
    const {x, y, width, height} = element.getBoundingClientRect();
    const isInReach = element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    if (!isInReach) element.scrollIntoView({block: 'center'});
    return element.getBoundingClientRect().toJSON();
}"""


class Page:
    """A browser gives goto, address, evaluate, mouse and key. The rest is the same in all of them."""

    def open(self, url):
        self.goto("about:blank")
        self.goto(url)
        self.settle()

    def settle(self):
        is_loaded = """async () => {
            await new Promise((done) => setTimeout(done));
            return document.querySelectorAll('[aria-busy=false]').length === 2;
        }"""
        until(lambda: self.evaluate(is_loaded), "the page to load")

    def click(self, name, within="body"):
        find = f"(wanted) => ({FIND_BOX})(({FIND_BUTTON})(...wanted))"
        box = until(lambda: self.evaluate(find, [name, within]), f"the button {name!r}")
        self.mouse((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), "down", "up")
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.key(key)
            self.settle()

    def go(self, **changes):
        """Edits the part of the address that has the tab and the selection."""
        self.evaluate(
            """(changes) => {
                const place = new URLSearchParams(location.hash.slice(1));
                for (const [key, value] of Object.entries(changes)) place.set(key, value);
                location.hash = place.toString();
            }""",
            changes,
        )
        self.settle()

    def each(self, selector, expression="element.innerText"):
        every = "[...document.querySelectorAll(selector)]"
        return self.evaluate(f"(selector) => {every}.map((element) => {expression})", selector)

    def text(self, selector="main"):
        return "\n".join(self.each(selector))

    def sees(self, words, selector="main"):
        until(lambda: words in self.text(selector), f"{words!r} in the page")

    def rows(self, table="main table.data"):
        return self.each(f"{table} tbody tr", "[...element.cells].map((cell) => cell.textContent)")

    def command(self):
        return self.each("footer code", "element.textContent")[0]

    def open_tab(self):
        return self.text(".tabs [aria-pressed=true]")

    def point(self, selector, x, y):
        """Takes shares of the element's width and height."""
        find = f"(selector) => ({FIND_BOX})(document.querySelector(selector))"
        box = until(lambda: self.evaluate(find, selector), selector)
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def drag(self, selector, begin, end):
        self.mouse(self.point(selector, *begin), "down", self.point(selector, *end), "up")
        self.settle()

    def hover(self, selector, x, y):
        """Gives the tooltip there."""
        self.mouse((0, 0))
        until(lambda: not self.text(".tip:not([hidden])"), "the last tooltip to go")
        self.mouse(self.point(selector, x, y))
        return until(lambda: self.text(".tip:not([hidden])"), "a tooltip")

    def search(self, text):
        for key in ["/", *text, "Tab"]:
            self.key(key)
        self.settle()


class Browser(Lines, Page):
    def __init__(self):
        super().__init__(["node", ROOT / "tests/browser.js", shutil.which("chromium")])

    def __call__(self, code):
        self.send(json.dumps(code))
        reply = json.loads(self.line())
        assert not reply["faults"], reply["faults"]
        return reply.get("value")

    def goto(self, url):
        self(f"await page.goto({json.dumps(url)})")

    def address(self):
        return self("return page.url()")

    def evaluate(self, function, argument=None):
        return self(f"return page.evaluate({function}, {json.dumps(argument)})")

    def mouse(self, *steps):
        """Each step is a point to move to, "down" or "up"."""
        calls = [f"{step}()" if isinstance(step, str) else f"move{step}" for step in steps]
        self("".join(f"await page.mouse.{call};" for call in calls))

    def key(self, name):
        self(f"await page.keyboard.press({json.dumps(name)})")

    def ink(self, selector="main canvas"):
        """What a canvas shows: a digest, and how many of its pixels are drawn on."""
        return self(
            f"""return page.locator('{selector}').first().evaluate((canvas) => {{
                const pixels = new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height || 1).data.buffer);
                return [pixels.reduce((hash, pixel) => (hash * 31 + pixel) % 999983, 0), pixels.filter(Boolean).length];
            }})"""
        )

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        super().close()
