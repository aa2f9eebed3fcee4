// Numbers and names as text.
import type { EventInfo } from "./data";

const GROUPED = new Intl.NumberFormat("en-US");
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });
const FRACTION = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Past 2^53 a browser's numbers lose their last digits, and the text says so. */
export function grouped(value: number): string {
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return `≈${ROUNDED.format(value)}`;
  return (Math.abs(value) < 100 ? FRACTION : GROUPED).format(
    Math.abs(value) < 100 ? value : Math.round(value),
  );
}

function scaled(value: number, units: string[]): string {
  let step = 0;
  while (step < units.length - 1 && Math.abs(value) >= 999.5 * 1000 ** step) step++;
  return THREE_DIGITS.format(value / 1000 ** step) + units[step];
}

export function compact(value: number): string {
  return Math.abs(value) < 1e5 ? grouped(value) : scaled(value, ["", "k", "M", "G", "T", "P", "E"]);
}

export const duration = (ns: number) => scaled(ns, [" ns", " µs", " ms", " s"]);

const isTime = (event: EventInfo) => event.name.endsWith("_ns");

export const amount = (value: number, event: EventInfo) =>
  isTime(event) ? duration(value) : grouped(value);

export const shortAmount = (value: number, event: EventInfo) =>
  isTime(event) ? duration(value) : compact(value);

/** Never rounds a part to nothing or to the whole. */
export function percent(part: number, whole: number): string {
  if (part === 0) return "0%";
  if (whole === 0) return "–";
  const value = (100 * part) / Math.abs(whole);
  if (Math.abs(value) < 0.005) return value < 0 ? "-<0.01%" : "<0.01%";
  if (value >= 99.95 && value < 100) return ">99.9%";
  return `${value.toFixed(Math.abs(value) < 9.995 ? 2 : value === 100 ? 0 : 1)}%`;
}

/** Writes a change with its sign, which tells the direction to those who cannot see the colour. */
export function signed(change: number, write: (size: number) => string): string {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + write(Math.abs(change));
}

export function growth(old: number, now: number): string {
  if (old === now) return "no change";
  if (old === 0) return "new";
  return signed(now - old, (size) => percent(size, old));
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
