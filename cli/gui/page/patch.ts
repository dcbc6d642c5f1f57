// Makes elements that are on the screen look like new ones. They stay the same elements, and so
// keep the keyboard's focus, their scroll position and any text that is selected in them.

const HANDLERS = ["onclick", "onchange", "onkeydown"] as const;

/** An old node can stand for a new one that has the same key. */
function keyOf(node: Node): string {
  return node instanceof Element ? `${node.tagName} ${node.getAttribute("data-name") ?? ""}` : "";
}

function patchAttributes(old: HTMLElement, fresh: HTMLElement): void {
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  // The content security policy forbids setting the style as an attribute.
  for (const { name, value } of fresh.attributes)
    if (name !== "style" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.style.cssText !== fresh.style.cssText) old.style.cssText = fresh.style.cssText;
  for (const name of HANDLERS) Object.assign(old, { [name]: fresh[name] });
}

function copyPixels(old: HTMLCanvasElement, fresh: HTMLCanvasElement): void {
  const context = old.getContext("2d");
  context?.resetTransform();
  context?.clearRect(0, 0, old.width, old.height);
  if (fresh.width && fresh.height) context?.drawImage(fresh, 0, 0);
}

function patch(old: Node, fresh: Node): void {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  const chosen = fresh instanceof HTMLSelectElement ? fresh.value : "";
  patchAttributes(old, fresh);
  patchChildren(old, [...fresh.childNodes]);
  if (old instanceof HTMLSelectElement && old.value !== chosen) old.value = chosen;
  if (old instanceof HTMLCanvasElement) copyPixels(old, fresh as HTMLCanvasElement);
}

export function patchChildren(parent: HTMLElement, fresh: Node[]): void {
  const spare = new Map<string, ChildNode[]>();
  for (const child of parent.childNodes) {
    const alike = spare.get(keyOf(child)) ?? [];
    alike.push(child);
    spare.set(keyOf(child), alike);
  }
  const wanted = fresh.map((node) => {
    const twin = spare.get(keyOf(node))?.shift();
    if (twin) patch(twin, node);
    return twin ?? node;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}
