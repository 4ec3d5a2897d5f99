export const BLANK = "–";

type Figure = number | null | undefined;

const wholes = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const twoPlaces = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** At least three significant digits. */
export function number(value: Figure): string {
  if (value == null) return BLANK;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return value.toExponential(2);
  return (size >= 100 ? wholes : threeDigits).format(value);
}

/** For tables, which keep two decimal places as the terminal's do. */
export function precise(value: Figure): string {
  return value == null || Math.abs(value) < 1 || Math.abs(value) >= 1e4 ? number(value) : twoPlaces.format(value);
}

export function percent(value: Figure): string {
  return value == null ? BLANK : `${value.toFixed(value === 0 || value >= 99.95 ? 0 : 1)}%`;
}

export function signedPercent(value: Figure): string {
  return value == null ? BLANK : `${value < 0 ? "−" : "+"}${Math.abs(value) >= 100 ? number(Math.abs(value)) : Math.abs(value).toFixed(1)}%`;
}

function scaled(value: Figure, step: number, units: string[]): string {
  if (value == null) return BLANK;
  let place = 0;
  while (place + 1 < units.length && Math.abs(value) >= step ** (place + 1)) place++;
  return `${number(value / step ** place)} ${units[place]}`.trim();
}

export const duration = (nanoseconds: Figure) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
export const bytes = (count: Figure) => scaled(count, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const compact = (count: Figure) => scaled(count, 1000, ["", "k", "M", "G", "T"]);

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
