"""The page in real Chromium, through browser.js."""

import json
import shutil

from harness import ROOT, Lines, until


class Browser(Lines):
    def __init__(self):
        super().__init__(["node", ROOT / "tests/browser.js", shutil.which("chromium")])

    def __call__(self, code):
        self.send(json.dumps(code))
        reply = json.loads(self.line())
        assert not reply["faults"], reply["faults"]
        return reply.get("value")

    def open(self, url):
        self(f"await page.goto('about:blank'); await page.goto({json.dumps(url)})")
        self.settle()

    def settle(self):
        self("await page.evaluate(() => new Promise((done) => setTimeout(done)))")
        self("await page.waitForSelector('main[aria-busy=false]', {state: 'attached'})")

    def click(self, name):
        self(
            f"await page.getByRole('button', {{name: {json.dumps(name)}, exact: true}}).first().click()"
        )
        self.settle()

    def press(self, *keys):
        for key in keys:
            self(f"await page.keyboard.press('{key}')")
            self.settle()

    def text(self, selector="main"):
        return "\n".join(self(f"return page.locator('{selector}').allInnerTexts()"))

    def sees(self, words, selector="main"):
        until(lambda: words in self.text(selector), f"{words!r} in the page")

    def rows(self):
        cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        return self(f"return page.locator('main table.data tbody tr').evaluateAll({cells})")

    def drag(self, selector, begin, end):
        """Between two points, each as shares of the element's width and height."""
        box = self(f"return page.locator('{selector}').first().boundingBox()")
        a, b = [
            f"{box['x'] + x * box['width']}, {box['y'] + y * box['height']}"
            for x, y in (begin, end)
        ]
        self(
            f"const m = page.mouse; await m.move({a}); await m.down(); await m.move({b}); await m.up()"
        )
        self.settle()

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
