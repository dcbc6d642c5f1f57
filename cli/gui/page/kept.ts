// Settings that outlast a reload. A browser may refuse to keep any, as some do for files.

type Lifetime = "localStorage" | "sessionStorage";

const inMemory = new Map<string, string>();

export function keep(key: string, value: string, lifetime: Lifetime = "sessionStorage"): void {
  inMemory.set(key, value);
  try {
    window[lifetime].setItem(`expsh ${key}`, value);
  } catch {
    // The value then lasts until the page is left.
  }
}

export function recall(key: string, lifetime: Lifetime = "sessionStorage"): string {
  try {
    return inMemory.get(key) ?? window[lifetime].getItem(`expsh ${key}`) ?? "";
  } catch {
    return "";
  }
}
