// Everything that the reader chooses lives in the URL's fragment, so that a link shows what its sender saw.
import { useLayoutEffect, useReducer } from "preact/hooks";

/** Parameters to set; null removes one. */
export type Changes = Record<string, string | number | null>;

/** These point at one thing in one view, so they end when the reader moves on. */
const PASSING = ["metric", "line", "search", "sort", "page"];

const listeners = new Set<() => void>();
let current = new URLSearchParams(location.hash.slice(1));

function announce() {
  listeners.forEach((listener) => listener());
}

addEventListener("hashchange", () => {
  current = new URLSearchParams(location.hash.slice(1));
  announce();
});

function changed(changes: Changes): URLSearchParams {
  const next = new URLSearchParams(current);
  if ("view" in changes) PASSING.forEach((key) => next.delete(key));
  if ("kernel" in changes) next.delete("line");
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") next.delete(key);
    else next.set(key, String(value));
  }
  return next;
}

export function href(changes: Changes): string {
  return `#${changed(changes)}`;
}

let pendingWrite: ReturnType<typeof setTimeout> | undefined;

/** `replace` keeps the step out of the history, as suits typing and zooming. */
export function navigate(changes: Changes, replace = false) {
  clearTimeout(pendingWrite);
  if (!replace) history.replaceState(null, "", `#${current}`);
  current = changed(changes);
  // Browsers refuse a flood of history updates. A link that is followed meanwhile must win.
  const { hash } = location;
  if (replace) pendingWrite = setTimeout(() => location.hash === hash && history.replaceState(null, "", `#${current}`), 100);
  else history.pushState(null, "", `#${current}`);
  announce();
}

export function useParams(): URLSearchParams {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => {
    listeners.add(redraw);
    return () => listeners.delete(redraw);
  }, []);
  return current;
}

/** Like `useState`, for one parameter of the URL. */
export function useParam(key: string, fallback = ""): [string, (value: string) => void] {
  const value = useParams().get(key) ?? fallback;
  return [value, (next) => navigate({ [key]: next === fallback ? null : next }, true)];
}
