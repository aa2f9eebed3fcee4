// The sortable table of functions. Only the rows in sight are drawn.
import { useMemo, useRef } from "preact/hooks";
import type { Func, FunctionRow } from "../data";
import { isRealFunction, OUTSIDE } from "../data";
import { baseName, percent, plural } from "../format";
import { reveal, rowsInSight, useViewport } from "../hooks";
import { useScroll } from "../memory";
import type { Measure } from "../view";
import { byImportance, knowsCalls, shown, useView } from "../view";
import { CallsCell, CostCell, MEANINGS, Name, Note } from "../widgets";

const ROW_HEIGHT = 24;
const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 20,
  PageUp: -20,
  Home: -Infinity,
  End: Infinity,
};

function useRows(): FunctionRow[] {
  const { head, slice, state, mineOnly, selfMeasure, found } = useView();
  const sorted = useMemo(() => {
    const func = (row: FunctionRow) => head.functions[row.func] as Func;
    const byName = (a: FunctionRow, b: FunctionRow) => {
      const [left, right] = [func(a).short, func(b).short];
      return left < right ? -1 : left > right ? 1 : a.func - b.func;
    };
    const orders: Record<string, typeof byName> = {
      name: byName,
      total: byImportance("total"),
      calls: (a, b) => +knowsCalls(b) - +knowsCalls(a) || byImportance("calls")(a, b),
    };
    const order = Object.hasOwn(orders, state.sort) ? orders[state.sort] : undefined;
    const first = order ?? byImportance(selfMeasure);
    const rows = [...slice.functions.values()]
      .filter((row) =>
        mineOnly ? func(row).mine || !isRealFunction(row.func) : row.func !== OUTSIDE,
      )
      .sort((a, b) => first(a, b) || byName(a, b));
    return state.reversed ? rows.reverse() : rows;
  }, [head, slice, state.sort, state.reversed, mineOnly, selfMeasure]);
  return useMemo(
    () => (found ? sorted.filter((row) => found.ids.has(row.func)) : sorted),
    [sorted, found],
  );
}

function Heading({ id, label, title }: { id: string; label: string; title: string }) {
  const { state, update } = useView();
  const ascending = state.reversed !== (id === "name");
  const sorted = state.sort === id;
  return (
    <th class={id} aria-sort={sorted ? (ascending ? "ascending" : "descending") : undefined}>
      <button
        type="button"
        title={title}
        onClick={() => update({ sort: id, reversed: sorted && !state.reversed })}
      >
        {label}
        {sorted && (ascending ? " ▴" : " ▾")}
      </button>
    </th>
  );
}

function Footer({ rows }: { rows: FunctionRow[] }) {
  const { slice, found: matches, selfMeasure, base } = useView();
  const count = plural(rows.filter((row) => isRealFunction(row.func)).length, "function");
  if (slice.whole.old && !matches) return <footer>{count}; % is of the old total</footer>;
  if (slice.whole.old || !matches) return <footer>{matches ? `${count} found` : count}</footer>;
  const self = rows.reduce((sum, row) => sum + row.now[selfMeasure], 0);
  return <footer>{`${count} found, ${percent(self, base)} self`}</footer>;
}

function NothingFound() {
  const { found, slice, state } = useView();
  if (!found) return null;
  const hasCost = [...found.ids].some((id) => slice.functions.has(id));
  const why = hasCost
    ? "Only library functions match, and “My code only” hides them."
    : found.ids.size
      ? "The functions that match have no cost in this event or thread."
      : `No function has “${state.search.trim()}” in its name.`;
  return <Note warn={Boolean(found.fault)}>{found.fault ?? why}</Note>;
}

export function FunctionTable() {
  const view = useView();
  const { slice, state, selection, selfMeasure } = view;
  const rows = useRows();
  const scroller = useRef<HTMLElement>(null);
  const [first, last] = rowsInSight(useViewport(scroller), ROW_HEIGHT);
  const position = rows.findIndex((row) => row.func === selection.func);
  const [scales, hasCalls] = useMemo(() => {
    const all = [...slice.functions.values()];
    const largest = (measure: Measure) =>
      all.reduce((most, row) => Math.max(most, Math.abs(shown(row, measure))), 0);
    const scale = (measure: Measure) =>
      slice.whole.old ? largest(measure) : slice.whole.now.total;
    const counted = all.some((row) => row.now.calls > 0);
    return [{ self: scale(selfMeasure), total: scale("total") }, counted];
  }, [slice, selfMeasure]);

  // A new order starts from its top. A selection is brought into sight, unless it is the page's own.
  const drawn = useRef(rows);
  useScroll(
    scroller,
    true,
    (table) => {
      if (drawn.current !== rows) table.scrollTo(0, 0);
      else if (position >= 0 && state.fn >= 0)
        reveal(table, position * ROW_HEIGHT, (position + 2) * ROW_HEIGHT + 4);
      drawn.current = rows;
    },
    [rows, selection.func],
  );

  const move = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    const row = step && rows[Math.max(0, Math.min(rows.length - 1, position + step))];
    if (!row) return;
    event.preventDefault();
    view.select(row.func, undefined, "table");
  };
  const delta = slice.whole.old ? "Δ " : "";
  return (
    <div class={`pane functions ${state.counts ? "counts" : ""}`}>
      <section class="scroll" aria-label="Functions" ref={scroller} tabIndex={0} onKeyDown={move}>
        <table>
          <thead>
            <tr>
              <Heading id="name" label="Function" title="Sort by name" />
              <Heading id="self" label={`${delta}Self`} title={MEANINGS[selfMeasure]} />
              {slice.hasInclusive && (
                <Heading id="total" label={`${delta}Total`} title={MEANINGS.total} />
              )}
              {hasCalls && <Heading id="calls" label={`${delta}Calls`} title={MEANINGS.calls} />}
            </tr>
          </thead>
          <tbody>
            <tr style={{ height: Math.min(first, rows.length) * ROW_HEIGHT }} />
            {rows.slice(first, last).map((row) => {
              const func = view.func(row.func);
              return (
                <tr
                  key={row.func}
                  data-func={row.func}
                  class={row.func === selection.func ? "selected" : ""}
                  onClick={() => view.select(row.func)}
                >
                  <td>
                    <Name func={func} place={baseName(view.head.paths[func.file] || func.object)} />
                  </td>
                  <CostCell row={row} measure={selfMeasure} scale={scales.self} />
                  {slice.hasInclusive &&
                    (isRealFunction(row.func) ? (
                      <CostCell row={row} measure="total" scale={scales.total} />
                    ) : (
                      <td />
                    ))}
                  {hasCalls && <CallsCell row={row} short />}
                </tr>
              );
            })}
            <tr style={{ height: Math.max(0, rows.length - last) * ROW_HEIGHT }} />
          </tbody>
        </table>
        {!rows.length && <NothingFound />}
      </section>
      <Footer rows={rows} />
    </div>
  );
}
