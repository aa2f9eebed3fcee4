// Costs as words and as table cells.
import { heat } from "./colour";
import type { Costed, Figures, Means, Measure } from "./data/columns";
import { isEstimate, isThere, knowsCalls } from "./data/columns";
import type { Slice } from "./data/slice";
import { amount, compact, fixed, grouped, percent, signed } from "./format";
import type { View } from "./view";
import { useView } from "./view";

export const MEANINGS = {
  self: "Cost of the function's own code, without what it calls or has inlined",
  mine: "Cost of the function's own code and of the library code that ran for it",
  total: "Cost of the function together with everything that it calls",
  calls: "How many times it was called",
};

export const meaningOf = (slice: Slice, measure: Measure) =>
  MEANINGS[measure === "self" && slice.charged ? "mine" : measure];

const markOf = (figures: Figures, measure: Measure) => (isEstimate(figures, measure) ? "~" : "");

/** The figure that a cell shows, with its mark and, if it is a change, its sign. */
function shownText(row: Costed, measure: Measure, write: (value: number) => string): string {
  const value = row.shown[measure];
  return markOf(row.shown, measure) + (row.old ? signed(value, write) : write(value));
}

/** A cost in one word: a share or a count, as the user chose. */
export function costText(view: View, row: Costed, measure: Measure, counts = view.state.counts) {
  return shownText(row, measure, (value) =>
    counts ? amount(value, view.event) : percent(value, view.base),
  );
}

/** "old → new", or one of them if they are the same or the other is not known. */
export const fromTo = (old: string | undefined, now: string | undefined) =>
  old && now && old !== now ? `${old} → ${now}` : (now ?? old ?? "");

/** The figure in each profile that has the row. */
function bothSides(row: Costed, measure: Measure, write: (value: number) => string): string {
  const side = (it?: Figures) =>
    it && (isThere(it) ? markOf(it, measure) + write(it[measure]) : write(0));
  return fromTo(side(row.old), side(row.now));
}

/** A cost in full. Its only percentage is the one that the cells show. */
export function costSentence(view: View, row: Costed, measure: Measure): string {
  if (measure === "calls") return bothSides(row, measure, grouped);
  const share = row.old && !row.shown[measure] ? "no change" : costText(view, row, measure, false);
  return `${bothSides(row, measure, (value) => amount(value, view.event))} (${share})`;
}

/** "100×", or where the count changed "100 → 150×"; empty if it is unknown. */
export const timesText = (row: Costed, write = grouped) =>
  knowsCalls(row) ? `${bothSides(row, "calls", write)}×` : "";

function bothMeans(means: Means, write: (value: number) => string): string {
  const [now, old] = means.map((mean) => mean && (mean.estimated ? "~" : "") + write(mean.value));
  return fromTo(old, now);
}

export const meansText = ({ event }: View, means: Means) =>
  bothMeans(means, (value) => amount(value, event));

export const rateText = (means: Means) => bothMeans(means, (value) => `${fixed(value, 2)}%`);

export const rateMeaning = ({ charged }: Slice) =>
  `The rate in the function's own code${charged ? " and in the library code that ran for it" : ""}`;

export function trend(row: Costed, measure: Measure): string {
  const change = row.old ? row.shown[measure] : 0;
  return change > 0 ? "worse" : change < 0 ? "better" : "";
}

function costTitle(view: View, row: Costed, measure: Measure): string {
  const why = isEstimate(row.shown, measure) ? `\nAn estimate: ${estimatesClause(view.slice)}` : "";
  return costSentence(view, row, measure) + why;
}

/** Why a figure may be an estimate. */
export const estimatesClause = ({ sides }: Slice) =>
  [...new Set(sides.map((side) => side?.estimates))].join(" ");

interface CostProps {
  row: Costed;
  measure: Measure;
  /** The bar is full, or the colour is hottest, at this value. */
  scale: number;
}

/** A table cell with a cost and its bar. */
export function CostCell({ row, measure, scale }: CostProps) {
  const view = useView();
  const length = Math.min(1, Math.abs(row.shown[measure] / (scale || 1)));
  return (
    <td
      class={`number cost ${trend(row, measure)} ${length ? "" : "faint"}`}
      style={{ "--share": `${100 * length}%` }}
      title={costTitle(view, row, measure)}
      data-measure={measure}
    >
      {costText(view, row, measure)}
    </td>
  );
}

/** A table cell whose background grows hotter with its cost. */
export function HeatCell({ row, measure, scale }: Omit<CostProps, "row"> & { row?: Costed }) {
  const view = useView();
  if (!row || !(row.shown[measure] || isEstimate(row.shown, measure))) return <td class="number" />;
  return (
    <td
      class="number"
      style={{ background: heat(row.shown[measure] / (scale || 1), Boolean(row.old)) }}
      title={costTitle(view, row, measure)}
      data-measure={measure}
    >
      {costText(view, row, measure)}
    </td>
  );
}

/** A table cell with a count of calls, or in a comparison its change. */
export function CallsCell({ row }: { row: Costed }) {
  const known = knowsCalls(row);
  const changed = known && row.shown.calls !== 0;
  return (
    <td
      class={`number ${changed ? trend(row, "calls") : "faint"}`}
      title={known ? bothSides(row, "calls", grouped) : "The profile has no count"}
      data-measure="calls"
    >
      {known && (row.old && !changed ? "same" : shownText(row, "calls", compact))}
    </td>
  );
}
