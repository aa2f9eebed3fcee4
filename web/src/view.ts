// What every view is given: the data, the state, and the selection that links them.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Costed, EventInfo, Figures, Func, Head, Slice } from "./data";
import type { Found } from "./search";
import type { State, Update } from "./state";

export type Measure = "self" | "total" | "calls" | "mine";

export interface Selection {
  func: number;
  file: number;
  /** 0 if no line is selected. */
  line: number;
}

/** Where to look first. `mine` says that it was chosen with the library code that ran for it. */
export interface Start extends Selection {
  mine: boolean;
}

export interface View {
  head: Head;
  slice: Slice;
  event: EventInfo;
  state: State;
  update: Update;
  selection: Selection;
  /** "My code only" is on. */
  mineOnly: boolean;
  /** The measure that is shown as "self": with "my code only", it takes in library code. */
  selfMeasure: Measure;
  /** What the search finds; undefined if there is no search. */
  found?: Found;
  /** What percentages are parts of: the total, or in a comparison the old total. */
  base: number;
  func(id: number): Func;
  select(func: number, place?: { file: number; line: number }, gesture?: string): void;
}

export const ViewContext = createContext<View | undefined>(undefined);

export const useView = () => useContext(ViewContext) as View;

/** The figure itself, or in a comparison its change. */
export function shown(row: Costed, measure: Measure): number {
  return row.now[measure] - (row.old?.[measure] ?? 0);
}

/** How large a thing is drawn. In a comparison, what appeared and what went both get room. */
export function size(row: Costed, measure: Measure = "total"): number {
  return Math.abs(row.now[measure]) + Math.abs(row.old?.[measure] ?? 0);
}

/** Orders the costliest first, or in a comparison the most changed. */
export function byImportance(measure: Measure) {
  return (a: Costed, b: Costed) =>
    Math.abs(shown(b, measure)) - Math.abs(shown(a, measure)) ||
    size(b, measure) - size(a, measure);
}

export function isEstimate(row: Costed, measure: Measure): boolean {
  const of = (it?: Figures) =>
    (measure === "total" && it?.estimated) || (measure === "mine" && it?.mineEstimated);
  return Boolean(of(row.now) || of(row.old));
}

export const knowsCalls = (row: Costed) => row.now.calls >= 0 && (row.old?.calls ?? 0) >= 0;
