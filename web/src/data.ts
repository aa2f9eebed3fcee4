// The data that `arcprof view` appends to the page, and how it is read. src/render/html writes it:
// each chunk is gzipped JSON in base64, and is unpacked only when a view needs it.

export interface ProfileInfo {
  path: string;
  facts: Record<string, string>;
}

export interface EventInfo {
  name: string;
  description: string;
  accuracy: "exact" | "sampled" | "estimated";
  /** What one sample adds; 0 if the event is not sampled. */
  period: number;
}

/** A part of the profile: all of it, a process or rank, a thread or a dump. */
export interface Scope {
  group: string;
  label: string;
}

export interface Func {
  id: number;
  name: string;
  short: string;
  file: number;
  object: string;
  line: number;
  inlined: boolean;
  mine: boolean;
}

export interface Head {
  version: string;
  /** The profile, followed in a comparison by the old one. */
  profiles: ProfileInfo[];
  warnings: string[];
  events: EventInfo[];
  scopes: Scope[];
  paths: string[];
  /** The entries of `paths` whose text is embedded. */
  sources: number[];
  /** By id, with holes where a function was pruned. */
  functions: Func[];
  /** There is both the user's code and other code. */
  hasLibraries: boolean;
  withSource: boolean;
}

/** Entries of `functions` that stand for no function. */
export const PRUNED = 0;
export const ROOT = 1;
export const OUTSIDE = 2;
export const isRealFunction = (id: number) => id > OUTSIDE;

/** The entry of `paths` for lines that were summed. It and its like go with line 0. */
export const PRUNED_LINES = 1;

export interface Figures {
  self: number;
  total: number;
  /** Negative if unknown. */
  calls: number;
  /** Self cost with the library code that ran for it. */
  mine: number;
  /** Whether `total` is an estimate. */
  estimated: boolean;
  mineEstimated: boolean;
}

export interface Costed {
  now: Figures;
  old?: Figures;
}

type Row<Key extends string> = Costed & Record<Key, number>;
export type FunctionRow = Row<"func" | "cycle">;
export type ArcRow = Row<"caller" | "callee">;
export type LineRow = Row<"func" | "file" | "line">;
export type CallRow = Row<"func" | "file" | "line" | "callee">;
export type FrameRow = Row<"func" | "parent">;

export type FlameName = "down" | "up" | "myDown" | "myUp";

/** All figures of one event in one scope. */
export interface Slice {
  whole: Costed;
  /** The flame graph comes from recorded stacks. */
  fromStacks: boolean;
  /** The profile records the cost of calls. */
  hasInclusive: boolean;
  hot?: {
    func: number;
    file: number;
    line: number;
    cost: number;
    estimated: boolean;
    mine: boolean;
  };
  functions: Map<number, FunctionRow>;
  callers: Map<number, ArcRow[]>;
  callees: Map<number, ArcRow[]>;
  lines: Map<number, LineRow[]>;
  calls: Map<number, CallRow[]>;
  /** By index into Code.instructions. A comparison has only those of the new profile. */
  instructions: Map<number, Costed>;
  /** Parents come first, and frame 0 is the root. */
  flame(name: FlameName): FrameRow[];
}

export interface Source {
  /** From line 1 on; null where a line was left out. */
  lines: (string | null)[];
  /** The file is newer than the profile. */
  stale: boolean;
}

export type Level = [func: number, file: number, line: number];

export interface Code {
  /** In order of address within each symbol. `gap` says that the one before it is not listed, and a
   * negative `chain`, ~n, that it has no cost and stands after one with chain n. */
  instructions: [address: string, text: string, chain: number, gap: boolean][];
  /** From the innermost inlined function out to the symbol. */
  chains: Level[][];
}

async function unpack<T>(name: string): Promise<T | undefined> {
  const text = document.getElementById(`chunk-${name}`)?.textContent;
  if (!text) return undefined;
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let json = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) json += part.value;
  return JSON.parse(json);
}

async function unpackNeeded<T>(name: string): Promise<T> {
  const chunk = await unpack<T>(name);
  if (!chunk) throw new Error(`its part "${name}" is missing`);
  return chunk;
}

/** A table comes as columns: its keys, then the figures of each profile. */
type Columns = number[][];
const KEY_COLUMNS = 4;
const FIGURE_COLUMNS = 5;

function toRows<Key extends string>(columns: Columns, ...keys: Key[]): Row<Key>[] {
  const at = (column: number, row: number) => columns[column]?.[row] ?? 0;
  const figures = (first: number, row: number): Figures => ({
    self: at(first, row),
    total: at(first + 1, row),
    calls: at(first + 2, row),
    mine: at(first + 3, row),
    estimated: (at(first + 4, row) & 1) !== 0,
    mineEstimated: (at(first + 4, row) & 2) !== 0,
  });
  const compared = columns.length > KEY_COLUMNS + FIGURE_COLUMNS;
  return (columns[0] ?? []).map((_, index) => {
    const row: Record<string, unknown> = { now: figures(KEY_COLUMNS, index) };
    if (compared) row.old = figures(KEY_COLUMNS + FIGURE_COLUMNS, index);
    for (let column = 0; column < keys.length; column++)
      row[keys[column] as Key] = at(column, index);
    return row as Row<Key>;
  });
}

export function groupBy<T>(rows: Iterable<T>, key: (row: T) => number): Map<number, T[]> {
  const groups = new Map<number, T[]>();
  for (const row of rows) {
    const group = groups.get(key(row));
    if (group) group.push(row);
    else groups.set(key(row), [row]);
  }
  return groups;
}

type RawFunc = [number, string, string, number, number, number, boolean, boolean];

export async function loadHead(): Promise<Head> {
  const raw = await unpackNeeded<Omit<Head, "functions"> & { functions: RawFunc[] }>("head");
  const functions: Func[] = [];
  for (const [id, name, short, file, object, line, inlined, mine] of raw.functions) {
    const path = raw.paths[object] ?? "";
    functions[id] = { id, name, short: short || name, file, object: path, line, inlined, mine };
  }
  return { ...raw, functions };
}

type TableName = "whole" | "functions" | "arcs" | "lines" | "calls" | "instructions" | FlameName;
type RawSlice = Pick<Slice, "fromStacks" | "hasInclusive" | "hot"> & Record<TableName, Columns>;

export async function loadSlice(scope: number, event: number): Promise<Slice> {
  const raw = await unpackNeeded<RawSlice>(`slice-${scope}-${event}`);
  const arcs = toRows(raw.arcs, "caller", "callee");
  const flames: Partial<Record<FlameName, FrameRow[]>> = {};
  return {
    whole: toRows(raw.whole)[0] as Costed,
    fromStacks: raw.fromStacks,
    hasInclusive: raw.hasInclusive,
    hot: raw.hot,
    functions: new Map(toRows(raw.functions, "func", "cycle").map((row) => [row.func, row])),
    callers: groupBy(arcs, (arc) => arc.callee),
    callees: groupBy(arcs, (arc) => arc.caller),
    lines: groupBy(toRows(raw.lines, "func", "file", "line"), (row) => row.func),
    calls: groupBy(toRows(raw.calls, "func", "file", "line", "callee"), (row) => row.func),
    instructions: new Map(toRows(raw.instructions, "at").map(({ at, now }) => [at, { now }])),
    flame: (name) => (flames[name] ??= toRows(raw[name], "func", "parent")),
  };
}

const unpacked = new Map<string, Promise<unknown>>();

function unpackOnce<T>(name: string): Promise<T | undefined> {
  if (!unpacked.has(name)) unpacked.set(name, unpack(name));
  return unpacked.get(name) as Promise<T | undefined>;
}

export const loadSource = (file: number) => unpackOnce<Source>(`source-${file}`);
export const loadCode = () => unpackOnce<Code>("code");
