// Costs by datum and shared cache lines, for one scope. src/views/data gives their meanings.
import { unpack } from "./chunks";

export const DATA_EVENTS = ["Dr", "Dw", "D1mr", "D1mw", "DLmr", "DLmw"] as const;
export type DataEvent = (typeof DATA_EVENTS)[number];

export interface CodeLine {
  name: string;
  func: number;
  file: number;
  line: number;
}

export interface Datum {
  name: string;
  kind: string;
  callers: string;
  percent: number;
  self: Record<DataEvent, number>;
  madeAt?: CodeLine;
  missedAt?: CodeLine;
}

export interface SharedUse extends Record<"moves" | "thread" | "size" | "byte", number> {
  writes: boolean;
  datum: string;
  offset: string;
  at?: CodeLine;
}

export interface SharedLine {
  name: string;
  text: string;
  useCount: number;
  uses: SharedUse[];
}

/** The costliest rows, and what the file had no room for. */
export interface Ranked<Row> {
  rows: Row[];
  others: number;
  otherPercent: number;
  caveat: string | null;
}

export interface MemoryUse {
  data?: Ranked<Datum> & { rankedBy: string };
  sharing?: Ranked<SharedLine> & { remark: string | null };
  /** What a line missed on, by "file:line". */
  lineData: Record<string, string>;
}

export async function loadMemoryUse(scope: number): Promise<MemoryUse> {
  const name = `data-${scope}`;
  return document.getElementById(`chunk-${name}`) ? unpack(name) : { lineData: {} };
}
