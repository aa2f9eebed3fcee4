// What every view is given: the data, the state, and the selection that links them.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Costed, Measure } from "./data/columns";
import type { EventInfo, Func, Head } from "./data/head";
import type { Slice } from "./data/slice";
import type { Found } from "./search";
import type { State, Update } from "./state";

export interface Place {
  file: number;
  /** 0 if there is none. */
  line: number;
}

export interface Selection extends Place {
  func: number;
}

export interface View {
  head: Head;
  slice: Slice;
  /** The slice's. The state's may be newer, while its slice is being unpacked. */
  event: EventInfo;
  scope: number;
  state: State;
  update: Update;
  selection: Selection;
  /** "My code only" is ticked. See also the slice's `charged`. */
  wantsMine: boolean;
  /** What the search finds; undefined if there is no search. */
  found?: Found;
  /** What percentages are parts of: the total, or in a comparison the old total. */
  base: number;
  func(id: number): Func;
  select(func: number, place?: Place, gesture?: string): void;
}

export const ViewContext = createContext<View | undefined>(undefined);

export const useView = () => useContext(ViewContext) as View;

/** How large a thing is drawn. In a comparison, what appeared and what went both get room. */
export function size(row: Costed, measure: Measure = "total"): number {
  return Math.abs(row.now[measure]) + Math.abs(row.old?.[measure] ?? 0);
}

/** Orders the costliest first, or in a comparison the most changed. */
export function byImportance(measure: Measure) {
  return (a: Costed, b: Costed) =>
    Math.abs(b.shown[measure]) - Math.abs(a.shown[measure]) || size(b, measure) - size(a, measure);
}

/** The size of the largest figure among the rows, at which a bar or a colour is full. */
export const largest = (rows: Costed[], measure: Measure) =>
  rows.reduce((most, row) => Math.max(most, Math.abs(row.shown[measure])), 0);

export const hasInclusive = ({ sides }: Slice) => sides.every((side) => side?.hasInclusive);

export const toggleMine = ({ wantsMine, update }: View) =>
  update({ mine: String(!wantsMine), zoom: "" });
