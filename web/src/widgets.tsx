// Small pieces that several views share.
import type { ComponentChildren } from "preact";
import { heat } from "./colour";
import type { Costed, Func } from "./data";
import { isRealFunction } from "./data";
import { amount, compact, grouped, growth, percent, signed, splitName } from "./format";
import type { Measure, View } from "./view";
import { isEstimate, knowsCalls, shown, useView } from "./view";

export const MEANINGS = {
  self: "Cost of the function's own code, without what it calls or has inlined",
  mine: "Cost of the function's own code and of the library code that ran for it",
  total: "Cost of the function together with everything that it calls",
  calls: "How many times it was called",
};

/** A cost in one word: a share or a count, as the user chose. */
export function costText(view: View, row: Costed, measure: Measure, counts = view.state.counts) {
  const write = (value: number) => (counts ? amount(value, view.event) : percent(value, view.base));
  const value = shown(row, measure);
  return (isEstimate(row, measure) ? "~" : "") + (row.old ? signed(value, write) : write(value));
}

/** A cost in full. */
export function costSentence(view: View, row: Costed, measure: Measure): string {
  const write = (value: number) =>
    measure === "calls" ? grouped(value) : amount(value, view.event);
  const now = row.now[measure];
  const mark = isEstimate(row, measure) ? "~" : "";
  if (row.old) {
    const old = row.old[measure];
    return `${mark}${old === now ? "" : `${write(old)} → `}${write(now)} (${growth(old, now)})`;
  }
  return mark + write(now) + (measure === "calls" ? "" : ` (${percent(now, view.base)})`);
}

export function trend(row: Costed, measure: Measure): string {
  const change = row.old ? shown(row, measure) : 0;
  return change > 0 ? "worse" : change < 0 ? "better" : "";
}

interface CostProps {
  row: Costed;
  measure: Measure;
  /** The bar is full at this value. */
  scale: number;
}

/** A table cell with a cost and its bar. */
export function CostCell({ row, measure, scale }: CostProps) {
  const view = useView();
  const share = Math.min(1, Math.abs(shown(row, measure) / (scale || 1)));
  const note = isEstimate(row, measure) ? ": an estimate, since the profile cannot settle it" : "";
  return (
    <td
      class={`number cost ${trend(row, measure)} ${share ? "" : "faint"}`}
      style={{ "--share": `${100 * share}%` }}
      title={costSentence(view, row, measure) + note}
      data-measure={measure}
    >
      {costText(view, row, measure)}
    </td>
  );
}

/** A table cell whose background grows hotter with its cost. */
export function HeatCell(props: { row?: Costed; measure: Measure; scale: number }) {
  const view = useView();
  const { row, measure, scale } = props;
  if (!row || !shown(row, measure)) return <td class="number" />;
  return (
    <td
      class="number"
      style={{ background: heat(shown(row, measure) / (scale || 1), Boolean(row.old)) }}
      title={costSentence(view, row, measure)}
      data-measure={measure}
    >
      {costText(view, row, measure)}
    </td>
  );
}

export function callsText(row: Costed, write = grouped): string {
  if (!knowsCalls(row)) return "";
  return row.old ? signed(shown(row, "calls"), write) : write(row.now.calls);
}

export function CallsCell({ row, short }: { row: Costed; short?: boolean }) {
  const view = useView();
  return (
    <td
      class={`number ${trend(row, "calls")} ${shown(row, "calls") ? "" : "faint"}`}
      title={knowsCalls(row) ? costSentence(view, row, "calls") : "The profile has no count"}
      data-measure="calls"
    >
      {callsText(row, short ? compact : grouped)}
    </td>
  );
}

/** A name that keeps its telling part when it is squeezed. */
export function Squeezable({ name, bare }: { name: string; bare?: boolean }) {
  const [qualifier, leaf, tail] = splitName(name);
  return (
    <>
      {qualifier && !bare && <span class="qualifier">{qualifier}</span>}
      <span class="leaf">{leaf}</span>
      {tail && <span class="tail">{tail}</span>}
    </>
  );
}

/** A function's short name, marked with whose code it is. */
export function Name({ func, place }: { func: Func; place?: string }) {
  const kind = !isRealFunction(func.id) ? "summed" : func.mine ? "mine" : "library";
  return (
    <span class={`name ${kind}`} title={func.name}>
      <Squeezable name={func.short} />
      {func.inlined && <small>inlined</small>}
      {place && !func.name.startsWith(place) && <small class="place">{place}</small>}
    </span>
  );
}

export function FunctionLink({ id }: { id: number }) {
  const view = useView();
  return (
    <button type="button" class="link" onClick={() => view.select(id)}>
      <Name func={view.func(id)} />
    </button>
  );
}

export function Note({ children, warn }: { children: ComponentChildren; warn?: boolean }) {
  return <p class={warn ? "note warn" : "note"}>{children}</p>;
}

interface ToggleProps {
  on: boolean;
  set(on: boolean): void;
  title: string;
  children: ComponentChildren;
}

export function Toggle({ on, set, title, children }: ToggleProps) {
  return (
    <label class="toggle" title={title}>
      <input type="checkbox" checked={on} onChange={() => set(!on)} />
      {children}
    </label>
  );
}

export function Legend() {
  const { head, slice, mineOnly } = useView();
  const keys = slice.whole.old
    ? { worse: "dearer", better: "cheaper", neutral: "same" }
    : head.hasLibraries && !mineOnly
      ? { mine: "my code", library: "libraries" }
      : {};
  return (
    <span class="legend">
      {Object.entries(keys).map(([colour, meaning]) => (
        <span key={colour}>
          <i style={{ background: `var(--${colour})` }} />
          {meaning}
        </span>
      ))}
    </span>
  );
}
