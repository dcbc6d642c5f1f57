// Making and replacing elements. Texts only ever become text nodes.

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
 * Replaces an element's children if they have changed. The keyboard focus goes to the new element
 * with the same name as the one that had it.
 */
export function refill(parent: HTMLElement, ...children: Child[]): void {
  const fresh = make("div", {}, ...children);
  if (!fresh.querySelector("canvas") && fresh.innerHTML === parent.innerHTML) return;
  const focused =
    parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-name");
  parent.replaceChildren(...fresh.childNodes);
  if (focused)
    parent
      .querySelector<HTMLElement>(`[data-name="${CSS.escape(focused)}"]`)
      ?.focus({ preventScroll: true });
}

export function button(label: string, onclick: () => void, pressed?: boolean): HTMLButtonElement {
  const attributes: Record<string, string> = { "data-name": label };
  if (pressed !== undefined) attributes["aria-pressed"] = String(pressed);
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
  return make("div.choices", { attributes: { role: "group", "aria-label": label } }, ...buttons);
}

export function bar(percent: number): HTMLElement {
  const filled = make("i");
  filled.style.width = `${Math.max(0, Math.min(percent, 100)).toFixed(1)}%`;
  return make("span.bar", {}, filled);
}

const tip = make("div.tip", { hidden: true });
document.body.append(tip);

export function showTip(event: MouseEvent, heading?: string, ...lines: string[]): void {
  tip.hidden = heading === undefined;
  refill(tip, make("b", {}, heading), ...lines.map((line) => make("div", {}, line)));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

export function hideTip(): void {
  tip.hidden = true;
}
