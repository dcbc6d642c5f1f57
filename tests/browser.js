// Drives Chromium for the tests. Each line of input is the body of an async function, as JSON, that
// has `page` and `browser`; each line of output is its result or its error.
import process from "node:process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));

const AsyncFunction = (async () => {}).constructor;
for await (const line of createInterface({ input: process.stdin })) {
  const reply = await new AsyncFunction("page", "browser", JSON.parse(line))(page, browser).then(
    (value) => ({ value, faults }),
    (error) => ({ faults: [...faults, error.message] }),
  );
  process.stdout.write(`${JSON.stringify(reply)}\n`);
}
await browser.close();
