// The sortable table of functions. Only the rows in sight are drawn.
import { useMemo, useRef } from "preact/hooks";
import { CallsCell, CostCell, meaningOf, rateMeaning, rateText, trend } from "../costs";
import type { Measure } from "../data/columns";
import { knowsCalls } from "../data/columns";
import type { Func } from "../data/head";
import { isRealFunction } from "../data/head";
import type { FunctionRow, Rate, Slice } from "../data/slice";
import { baseName, grouped, plural } from "../format";
import { reveal, rowsInSight, useViewport } from "../hooks";
import { useScroll } from "../memory";
import { byImportance, hasInclusive, largest, useView } from "../view";
import { Name, Note } from "../widgets";

const ROW_HEIGHT = 24;
const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 20,
  PageUp: -20,
  Home: -Infinity,
  End: Infinity,
};

/** The miss rate that has a column: the event's own, or else that of the first data cache. */
function rateToShow({ rates, total }: Slice): Rate | undefined {
  if (total.old) return undefined;
  const usual = rates.find((rate) => rate.key === "D1") ?? rates[0];
  return rates.find((rate) => rate.ofEvent) ?? usual;
}

function useRows(): FunctionRow[] {
  const { head, slice, state, found } = useView();
  const sorted = useMemo(() => {
    const func = (row: FunctionRow) => head.functions[row.func] as Func;
    const rate = rateToShow(slice);
    const rateOf = (row: FunctionRow) =>
      rate && isRealFunction(row.func) ? (slice.rateOf(rate, row)[0]?.value ?? -1) : -1;
    const byName = (a: FunctionRow, b: FunctionRow) => {
      const [left, right] = [func(a).short, func(b).short];
      return left < right ? -1 : left > right ? 1 : a.func - b.func;
    };
    const orders: Record<string, typeof byName> = {
      name: byName,
      cause: (a, b) => +!a.cause - +!b.cause || a.cause - b.cause,
      rate: (a, b) => rateOf(b) - rateOf(a),
      total: byImportance("total"),
      calls: (a, b) => +knowsCalls(b) - +knowsCalls(a) || byImportance("calls")(a, b),
    };
    const order = Object.hasOwn(orders, state.sort) ? orders[state.sort] : undefined;
    const first = order ?? byImportance("self");
    const rows = [...slice.functions.values()].sort((a, b) => first(a, b) || byName(a, b));
    return state.reversed ? rows.reverse() : rows;
  }, [head, slice, state.sort, state.reversed]);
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
  const { slice, found, wantsMine } = useView();
  const count = plural(rows.filter((row) => isRealFunction(row.func)).length, "function");
  const remarks = [
    found ? `${count} found` : count,
    slice.leftOut > 0 && `${grouped(slice.leftOut)} smaller ones are not kept`,
    slice.total.old && "% is of the old total",
    slice.total.old &&
      wantsMine &&
      !slice.charged &&
      "libraries are shown, since much of the change is outside your code",
  ];
  return <footer>{remarks.filter(Boolean).join("; ")}</footer>;
}

function NothingFound() {
  const { head, found, slice, state } = useView();
  if (!found) return null;
  const areHidden = [...found.ids].some((id) => slice.charged && !head.functions[id]?.mine);
  const orLittle = slice.leftOut ? ", or too little to be kept in this file" : "";
  const why = areHidden
    ? "Library functions match, and “My code only” hides them."
    : found.ids.size
      ? `The functions that match have no cost in this event or thread${orLittle}.`
      : `No function ${slice.leftOut ? "that this file keeps " : ""}has “${state.search.trim()}” in its name.`;
  return <Note warn={Boolean(found.fault)}>{found.fault ?? why}</Note>;
}

/** The columns that the slice has figures for, and the values at which their bars are full. */
function columnsOf(slice: Slice) {
  const rows = [...slice.functions.values()];
  const compared = Boolean(slice.total.old);
  const scale = (measure: Measure) => (compared ? largest(rows, measure) : slice.sides[0].whole);
  return {
    compared,
    total: hasInclusive(slice),
    calls: rows.some((row) => row.now.calls > 0),
    rate: rateToShow(slice),
    scales: { self: scale("self"), total: scale("total") },
  };
}

function TableRow({ row, columns }: { row: FunctionRow; columns: ReturnType<typeof columnsOf> }) {
  const view = useView();
  const { head, slice } = view;
  const func = view.func(row.func);
  const isReal = isRealFunction(row.func);
  return (
    <tr
      data-func={row.func}
      class={row.func === view.selection.func ? "selected" : ""}
      onClick={() => view.select(row.func)}
    >
      <td>
        <Name func={func} place={baseName(head.paths[func.file] || func.object)} />
      </td>
      {columns.compared && <td class={`cause ${trend(row, "self")}`}>{head.causes[row.cause]}</td>}
      <CostCell row={row} measure="self" scale={columns.scales.self} />
      {columns.total &&
        (isReal ? <CostCell row={row} measure="total" scale={columns.scales.total} /> : <td />)}
      {columns.calls && <CallsCell row={row} />}
      {columns.rate && (
        <td class="number" data-measure="rate">
          {isReal && rateText(slice.rateOf(columns.rate, row))}
        </td>
      )}
    </tr>
  );
}

export function FunctionTable() {
  const view = useView();
  const { slice, state, selection } = view;
  const rows = useRows();
  const scroller = useRef<HTMLElement>(null);
  const [first, last] = rowsInSight(useViewport(scroller), ROW_HEIGHT);
  const position = rows.findIndex((row) => row.func === selection.func);
  const columns = useMemo(() => columnsOf(slice), [slice]);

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
  const heading = (id: Measure, label: string) => (
    <Heading id={id} label={columns.compared ? `Δ ${label}` : label} title={meaningOf(slice, id)} />
  );
  return (
    <div class={`pane functions ${state.counts ? "counts" : ""}`}>
      <section class="scroll" aria-label="Functions" ref={scroller} tabIndex={0} onKeyDown={move}>
        <table>
          <thead>
            <tr>
              <Heading id="name" label="Function" title="Sort by name" />
              {columns.compared && (
                <Heading id="cause" label="Cause" title="Why its self cost changed" />
              )}
              {heading("self", "Self")}
              {columns.total && heading("total", "Total")}
              {columns.calls && heading("calls", "Calls")}
              {columns.rate && (
                <Heading id="rate" label={columns.rate.title} title={rateMeaning(slice)} />
              )}
            </tr>
          </thead>
          <tbody>
            <tr style={{ height: Math.min(first, rows.length) * ROW_HEIGHT }} />
            {rows.slice(first, last).map((row) => (
              <TableRow key={row.func} row={row} columns={columns} />
            ))}
            <tr style={{ height: Math.max(0, rows.length - last) * ROW_HEIGHT }} />
          </tbody>
        </table>
        {!rows.length && <NothingFound />}
      </section>
      <Footer rows={rows} />
    </div>
  );
}
