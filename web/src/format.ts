// Numbers and names as text.
import type { EventInfo } from "./data/head";

const GROUPED = new Intl.NumberFormat("en-US");
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Rounds as the terminal's reports do: a value that lies exactly halfway goes to the even digit. */
export function fixed(value: number, digits: number): string {
  const isHalfway = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  const even = (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits;
  return (isHalfway ? even : value).toFixed(digits);
}

/** Past 2^53 a browser's numbers lose their last digits, and the text says so. */
export function grouped(value: number): string {
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return `≈${ROUNDED.format(value)}`;
  return Number.isInteger(value) ? GROUPED.format(value) : fixed(value, 1);
}

function scaled(value: number, units: string[], ratio = 1000): string {
  let step = 0;
  while (step < units.length - 1 && Math.abs(value) >= 999.5 * ratio ** step) step++;
  return THREE_DIGITS.format(value / ratio ** step) + units[step];
}

export function compact(value: number): string {
  return Math.abs(value) < 1e5 ? grouped(value) : scaled(value, ["", "k", "M", "G", "T", "P", "E"]);
}

export const duration = (ns: number) => scaled(ns, [" ns", " µs", " ms", " s"]);

export const bytes = (count: number) => scaled(count, [" B", " KiB", " MiB", " GiB", " TiB"], 1024);

const UNITS = { count: grouped, ns: duration, bytes };

export const amount = (value: number, event: EventInfo) => UNITS[event.unit](value);

/** Never rounds a part to nothing. */
export function percent(part: number, whole: number): string {
  if (part === 0) return "0%";
  if (whole === 0) return "–";
  const value = (100 * part) / Math.abs(whole);
  if (Math.abs(value) < 0.005) return value < 0 ? "-<0.01%" : "<0.01%";
  return `${fixed(value, 2)}%`;
}

/** Writes a change with its sign, which tells the direction to those who cannot see the colour. */
export function signed(change: number, write: (size: number) => string): string {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + write(Math.abs(change));
}

const MARKS = /\boperator\b(?:\(\)|\[\]|[<>=\-/]*)|::|->|\+(?=0x)|[\\/<>()[\]{}]/g;

/** A name without its template arguments and parameters. */
export function withoutArguments(name: string): string {
  let [depth, kept, from] = [0, "", 0];
  for (const { 0: mark, index } of name.matchAll(MARKS)) {
    if ("<(".includes(mark) && depth++ === 0) kept += name.slice(from, index);
    else if (">)".includes(mark) && depth > 0 && --depth === 0) from = index + 1;
  }
  return depth ? kept : kept + name.slice(from);
}

/** Parts a name into its namespaces or folders, the word that tells it from its neighbours, and its
 * arguments. The first and the last can give way when there is no room. */
export function splitName(name: string): [qualifier: string, leaf: string, tail: string] {
  // Every lambda is an "operator()", so it goes by its scope.
  const lambda = /^(.*)(\{lambda[^{}]*\})(::operator\(\)[^{}]*)$/s.exec(name);
  if (lambda) return lambda.slice(1) as [string, string, string];
  let [depth, start, end] = [0, 0, name.length];
  for (const { 0: mark, index } of name.matchAll(MARKS)) {
    if (mark.startsWith("operator")) continue;
    if ("<(".includes(mark) && depth === 0 && index > start) end = Math.min(end, index);
    if ("<([{".includes(mark)) depth++;
    else if (">)]}".includes(mark)) depth--;
    else if (depth === 0 && index + mark.length < name.length)
      [start, end] = [index + mark.length, name.length];
  }
  return [name.slice(0, start), name.slice(start, end), name.slice(end)];
}

export const baseName = (path: string) => path.replace(/^.*[\\/]/s, "");

export const plural = (count: number, noun: string) =>
  `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
