// Making and updating elements. Texts only ever become text nodes.
import { patchChildren } from "./patch";

export type Child = Node | string | false | null | undefined;
type Properties<T> = Partial<Omit<T, "style" | "attributes">> & {
  attributes?: Record<string, string>;
};

/** Creates an element. The tag name may have classes after it: "div.row.dim". */
export function make<K extends keyof HTMLElementTagNameMap>(
  name: K | `${K}.${string}`,
  properties: Properties<HTMLElementTagNameMap[K]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag as K);
  const { attributes, ...rest } = properties;
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes ?? {})) element.setAttribute(key, value);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return Object.assign(element, rest);
}

/**
 * Makes an element's children look like these. An element with a data-name is kept for the new one
 * of the same name. The new children may not reach the screen, so keep no reference to them.
 */
export function refill(parent: HTMLElement, ...children: Child[]): void {
  const focused = document.activeElement;
  patchChildren(parent, [...make("div", {}, ...children).childNodes]);
  // An element loses the focus when it moves among its siblings.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

export function button(
  label: string,
  onclick: () => void,
  pressed?: boolean,
  title?: string,
): HTMLButtonElement {
  const attributes: Record<string, string> = { "data-name": label };
  if (pressed !== undefined) attributes["aria-pressed"] = String(pressed);
  if (title) attributes.title = title;
  return make("button", { onclick, attributes }, label);
}

export function choices(
  label: string,
  names: string[],
  chosen: string,
  choose: (name: string) => void,
): HTMLElement {
  const buttons = names.map((name) =>
    button(
      name,
      () => {
        choose(name);
      },
      name === chosen,
    ),
  );
  const attributes = { role: "group", "aria-label": label, "data-name": label };
  return make("div.choices", { attributes }, ...buttons);
}

export function bar(percent: number): HTMLElement {
  const filled = make("i");
  filled.style.width = `${Math.max(0, Math.min(percent, 100)).toFixed(1)}%`;
  return make("span.bar", {}, filled);
}

/** Returns an entry of a legend. */
export function swatch(colour: string, name: string): HTMLElement {
  const square = make("i.swatch");
  square.style.background = colour;
  return make("span", { title: name }, square, name);
}

export function card(heading: string, ...content: Child[]): HTMLElement {
  return make("section.card", {}, make("h2", {}, heading), ...content);
}

/** Says why a panel shows nothing. */
export function emptyNote(search: string): HTMLElement {
  return make(
    "p.empty",
    {},
    search ? `Nothing matches the search for “${search}”.` : "There is no data for this selection.",
  );
}
