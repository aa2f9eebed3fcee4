// A slice is all the rows of one view: one event in one scope, with or without "my code only".
// They are the rows of src/views, where their meanings are given.
import { unpack } from "./chunks";
import type { Costed, Means, Row, Table } from "./columns";
import { cell, groupBy, meansOf, rowsOf } from "./columns";
import type { MemoryUse } from "./memory-use";
import { loadMemoryUse } from "./memory-use";

const FUNCTION_KEYS = [
  "func",
  "cycle",
  "cause",
  "margin",
  "missingCallers",
  "missingCallees",
] as const;
const ARC_KEYS = ["caller", "callee", "file", "line", "gone", "throughLibrary"] as const;
const LINE_KEYS = ["file", "line", "gone", "loop", "waste", "firstCall", "callCount"] as const;
const CALL_KEYS = ["callee", "unfolds", "listing"] as const;
const FRAME_KEYS = ["func", "children", "isMain"] as const;

export type FunctionRow = Row<(typeof FUNCTION_KEYS)[number]>;
export type ArcRow = Row<(typeof ARC_KEYS)[number]>;
export type LineRow = Row<(typeof LINE_KEYS)[number]>;
export type CallRow = Row<(typeof CALL_KEYS)[number]>;
export type FrameRow = Row<(typeof FRAME_KEYS)[number]>;

export interface Listing {
  func: number;
  /** By file and line. Code of no known line has line 0. */
  lines: LineRow[];
  hottest?: LineRow;
  /** Why it has no line with a cost: an entry of the head's `lacks`. */
  lack: number;
}

export interface Side {
  /** What 100% is. */
  whole: number;
  /** How many make up the total, if that is known. */
  samples: number | null;
  hasNegatives: boolean;
  hasInclusive: boolean;
  hasStacks: boolean;
  /** Why a figure may be an estimate: a clause. */
  estimates: string;
}

export interface Rate {
  key: string;
  title: string;
  /** The view's event is one of those that it is made from. */
  ofEvent: boolean;
}

/** What there is to say of a function's change beside its figures. */
export interface Explanation {
  func: number;
  path: number[];
  oldRoutine: string | null;
  newRoutine: string | null;
  inlined: "" | "now" | "no longer";
  tookIn: number;
  library: number;
  libraryChange: number;
  oldLibraryCalls: number;
  newLibraryCalls: number;
  mayBeAlignment: boolean;
}

interface Facts {
  /** The profile's, followed in a comparison by the old one's. */
  sides: [Side, Side?];
  /** Library code is charged to the user's functions, and has no rows. */
  charged: boolean;
  rates: Rate[];
  /** The costliest line; `mine` says that it is the user's, with the library code that it runs. */
  hot?: Record<"func" | "file" | "line" | "value", number> & Record<"estimated" | "mine", boolean>;
  /** In a comparison, of the functions that changed most, in that order. */
  explanations?: Explanation[];
  /** How many functions were too cheap to be kept. */
  leftOut: number;
}

export interface Slice extends Facts {
  total: Costed;
  /** With rows for the self cost that is in no function's. */
  functions: Map<number, FunctionRow>;
  hasArcs: boolean;
  memoryUse: MemoryUse;
  callers(func: number): ArcRow[];
  callees(func: number): ArcRow[];
  /** The cost of a call. */
  functionMeans(row: FunctionRow): Means;
  arcMeans(row: ArcRow): Means;
  /** In percent: in the code of a function's self cost, or else in the whole view. */
  rateOf(rate: Rate, row?: FunctionRow): Means;
  /** Level by level from the root, so each frame's children are together. */
  frames(upward: boolean): FrameRow[];
  /** Both are undefined for a listing that was too cheap to be kept. */
  listingOf(func: number): Listing | undefined;
  unfold(call: CallRow): Listing | undefined;
  callsOf(line: LineRow): CallRow[];
  /** The old text of a line that went, if it was at hand. */
  goneText(line: LineRow): string | undefined;
  /** How often the loop on a line ran, if it has one. */
  loopText(line: LineRow): string | undefined;
  /** How much of the cache lines that it fetches goes unused, if it fetches many. */
  wasteText(line: LineRow): string | undefined;
}

type TableName = "total" | "functions" | "rest" | "arcs" | "down" | "up";
type ListingTableName = "listings" | "lines" | "calls";
type Texts = { goneTexts: (string | null)[]; loopTexts: string[]; wasteTexts: string[] };
type Raw = Facts & Record<TableName | ListingTableName, Table> & Texts;

function readListings({ listings, lines, calls, goneTexts, loopTexts, wasteTexts }: Raw) {
  const ofFunction = new Map<number, number>();
  const firstLines = [0];
  for (let row = 0; row < listings.count; row++) {
    if (!cell(listings, "isCopy", row)) ofFunction.set(cell(listings, "func", row), row);
    firstLines.push((firstLines[row] ?? 0) + cell(listings, "lineCount", row));
  }
  const read = (row: number): Listing => {
    const rows = rowsOf(lines, LINE_KEYS, firstLines[row], cell(listings, "lineCount", row));
    return {
      func: cell(listings, "func", row),
      lines: rows,
      hottest: rows[cell(listings, "hottest", row)],
      lack: cell(listings, "lack", row),
    };
  };
  const known: Listing[] = [];
  const listing = (row = -1) => {
    if (row >= 0) known[row] ??= read(row);
    return known[row];
  };
  return {
    listingOf: (func: number) => listing(ofFunction.get(func)),
    unfold: (call: CallRow) => listing(call.listing - 1),
    callsOf: (line: LineRow) => rowsOf(calls, CALL_KEYS, line.firstCall, line.callCount),
    goneText: (line: LineRow) => goneTexts[line.gone - 1] ?? undefined,
    loopText: (line: LineRow) => loopTexts[line.loop - 1],
    wasteText: (line: LineRow) => wasteTexts[line.waste - 1],
  };
}

/** The arcs at each function, which are read when they are first asked for. */
function arcsBy(arcs: Table, end: "caller" | "callee"): (func: number) => ArcRow[] {
  let groups: Map<number, number[]> | undefined;
  return (func) => {
    groups ??= groupBy(Array(arcs.count).keys(), (row) => cell(arcs, end, row));
    return (groups.get(func) ?? []).flatMap((row) => rowsOf(arcs, ARC_KEYS, row, 1));
  };
}

export async function loadSlice(scope: number, event: number, mine: boolean): Promise<Slice> {
  const raw = await unpack<Raw>(`slice-${scope}-${event}-${mine ? "mine" : "all"}`);
  const functions = [raw.functions, raw.rest].flatMap((table) => rowsOf(table, FUNCTION_KEYS));
  return {
    ...raw,
    ...readListings(raw),
    total: rowsOf(raw.total, [])[0] as Costed,
    functions: new Map(functions.map((row) => [row.func, row])),
    hasArcs: raw.arcs.count > 0,
    memoryUse: await loadMemoryUse(scope),
    callers: arcsBy(raw.arcs, "callee"),
    callees: arcsBy(raw.arcs, "caller"),
    functionMeans: (row) => meansOf(raw.functions, row.index),
    arcMeans: (row) => meansOf(raw.arcs, row.index),
    rateOf: (rate, row) =>
      meansOf(row ? raw.functions : raw.total, row?.index ?? 0, `rate${raw.rates.indexOf(rate)}`),
    frames: (upward) => rowsOf(upward ? raw.up : raw.down, FRAME_KEYS),
  };
}
