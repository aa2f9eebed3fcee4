// Tables, which come as columns, and the costs in their rows. src/render/html/columns.c writes them.

export type Measure = "self" | "total" | "calls";

/** `calls` is negative if unknown; of a change, see knowsCalls(). */
export interface Figures extends Record<Measure, number> {
  marks: number;
}

const ESTIMATE_MARKS = { self: 1, total: 2, calls: 4 };
const ABSENT_MARK = 8;

export const isEstimate = (figures: Figures, measure: Measure) =>
  (figures.marks & ESTIMATE_MARKS[measure]) !== 0;
export const isThere = (figures: Figures) => !(figures.marks & ABSENT_MARK);

export interface Costed {
  now: Figures;
  old?: Figures;
  /** What a cell shows: in a comparison the change, and else the same as `now`. */
  shown: Figures;
}

/** The mean cost of a call, or a miss rate. */
export interface Mean {
  value: number;
  estimated: boolean;
}

/** The new mean and the old, where they are known. */
export type Means = (Mean | undefined)[];

export interface Table {
  count: number;
  /** A column lacks the zeros that end it. */
  columns: Record<string, number[] | undefined>;
}

export type Row<Key extends string> = Costed & Record<Key, number> & { index: number };

export const cell = (table: Table, name: string, row: number) => table.columns[name]?.[row] ?? 0;

function figuresReader({ columns }: Table, side: string): (row: number) => Figures {
  const names = ["self", "total", "calls", "marks"];
  const [self, total, calls, marks] = names.map((name) => columns[side + name]);
  return (row) => ({
    self: self?.[row] ?? 0,
    total: total?.[row] ?? 0,
    calls: calls?.[row] ?? 0,
    marks: marks?.[row] ?? 0,
  });
}

/** Some of a table's rows, each with its costs and these cells. */
export function rowsOf<Key extends string>(
  table: Table,
  keys: readonly Key[],
  first = 0,
  count = table.count,
): Row<Key>[] {
  const [now, old, change] = [
    figuresReader(table, ""),
    figuresReader(table, "old"),
    figuresReader(table, "change"),
  ];
  const compared = "oldmarks" in table.columns;
  return Array.from({ length: count }, (_, offset) => {
    const index = first + offset;
    const row: Record<string, unknown> = { index, now: now(index) };
    row.shown = compared ? change(index) : row.now;
    if (compared) row.old = old(index);
    for (const key of keys) row[key] = cell(table, key, index);
    return row as Row<Key>;
  });
}

export function meansOf(table: Table, row: number, column = "each"): Means {
  return [column, `old${column}`].map((name) => {
    const marks = cell(table, `${name}marks`, row);
    return marks & 1 ? { value: cell(table, name, row), estimated: marks > 1 } : undefined;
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

/** Whether the calls are known in each profile that has the row. */
export function knowsCalls({ now, old }: Costed): boolean {
  const sides = (old ? [now, old] : [now]).filter(isThere);
  return sides.length > 0 && sides.every((side) => side.calls >= 0);
}
