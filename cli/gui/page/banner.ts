// The red line for trouble with expsh, which can also ask for the address of a new one.
import { make, refill } from "./dom";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];

/**
 * Returns this page's address with the token of one that openGui has printed, or null if the text is
 * no such address. The tab and the selection stay.
 */
function renewAddress(text: string, isServedHere: boolean): string | null {
  const printed = /http:\/\/\S+/.exec(text)?.[0] ?? "";
  if (!URL.canParse(printed)) return null;
  const { hostname, origin, searchParams } = new URL(printed);
  const token = searchParams.get("token") ?? "";
  if (!LOOPBACK.includes(hostname) || !/^[0-9a-f]+$/.test(token)) return null;
  // Through ssh -L, the port that reaches expsh need not be the one that it has printed.
  const isSameToken = token === new URLSearchParams(location.search).get("token");
  const server = isServedHere && !isSameToken ? location.origin : origin;
  return `${server}/?token=${token}${location.hash}`;
}

export class Banner {
  private readonly text = make("span");
  private readonly address = make("input", {
    type: "text",
    placeholder: "http://127.0.0.1:…/?token=…",
    ariaLabel: "The new address",
  });
  private readonly complaint = make("span");
  readonly element = make(
    "div.banner",
    { hidden: true, attributes: { role: "alert" } },
    this.text,
    this.address,
    this.complaint,
  );

  /** An empty text hides the banner. */
  say(text: string): void {
    this.element.hidden = !text;
    this.address.hidden = this.complaint.hidden = true;
    refill(this.text, text);
  }

  /** isServedHere tells that some expsh answers at the page's own address. */
  askForAddress(text: string, isServedHere: boolean): void {
    this.element.hidden = this.address.hidden = this.complaint.hidden = false;
    refill(this.text, `${text} Run openGui, and paste its address here:`);
    this.address.onkeydown = (event) => {
      if (event.key === "Enter") this.open(isServedHere);
    };
    this.address.oninput = (event) => {
      if ((event as InputEvent).inputType === "insertFromPaste") this.open(isServedHere);
    };
  }

  private open(isServedHere: boolean): void {
    const address = renewAddress(this.address.value, isServedHere);
    if (address) location.assign(address);
    else refill(this.complaint, "That is not an address from openGui.");
  }
}
