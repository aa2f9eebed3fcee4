// Costs by datum, and the cache lines that move between threads.
import { useState } from "preact/hooks";
import type { CodeLine, DataEvent, Ranked, SharedLine } from "../data/memory-use";
import { DATA_EVENTS } from "../data/memory-use";
import { baseName, fixed, grouped } from "../format";
import { useView } from "../view";
import { Note } from "../widgets";

const FIRST_ROWS = 100;
const LINE_BYTES = 64;

/** Leads to the line's source. */
function LineLink({ at, text }: { at?: CodeLine; text?: string }) {
  const { head, update } = useView();
  if (!at) return <>{text}</>;
  const label = text ?? (at.line ? `${baseName(head.paths[at.file] ?? "")}:${at.line}` : at.name);
  if (!at.func) return <>{label}</>;
  const show = () => update({ fn: at.func, file: at.file, line: at.line, detail: "source" });
  return (
    <button type="button" class="link" title={at.name} onClick={show}>
      {label}
    </button>
  );
}

function Others({ table }: { table: Ranked<unknown> }) {
  if (!table.others) return null;
  return (
    <Note>
      Too cheap to be kept in this file: {grouped(table.others)}, with{" "}
      {fixed(table.otherPercent, 2)}%.
    </Note>
  );
}

export function DataTable() {
  const table = useView().slice.memoryUse.data;
  const [order, setOrder] = useState<DataEvent>();
  const [limit, setLimit] = useState(FIRST_ROWS);
  if (!table) return null;
  const rows = order ? [...table.rows].sort((a, b) => b.self[order] - a.self[order]) : table.rows;
  const heading = (label: string, event?: DataEvent) => (
    <th key={label} aria-sort={event === order ? "descending" : undefined}>
      <button type="button" class="link" onClick={() => setOrder(event)}>
        {label}
      </button>
    </th>
  );
  return (
    <section class="scroll data" aria-label="Data" tabIndex={0}>
      {table.caveat && <Note warn>{table.caveat}</Note>}
      <table>
        <thead>
          <tr>
            <th class="text">Datum</th>
            {heading(table.rankedBy)}
            {DATA_EVENTS.map((event) => heading(event, event))}
            <th class="text">Missed most at</th>
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map((row, index) => (
            <tr key={index}>
              <td class="text datum" title={[row.name, row.callers].filter(Boolean).join(" < ")}>
                <small>{row.kind}</small> <LineLink at={row.madeAt} text={row.name} />
                {row.callers && <span class="faint"> &lt; {row.callers}</span>}
              </td>
              <td class="number">{fixed(row.percent, 2)}%</td>
              {DATA_EVENTS.map((event) => (
                <td key={event} class="number" data-measure={event}>
                  {grouped(row.self[event])}
                </td>
              ))}
              <td class="text">
                <LineLink at={row.missedAt} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button type="button" class="link note" onClick={() => setLimit(Infinity)}>
          Show {grouped(rows.length - limit)} more
        </button>
      )}
      <Others table={table} />
    </section>
  );
}

function SharedUses({ row, open }: { row: SharedLine; open: boolean }) {
  const share = (bytes: number) => `${(100 * bytes) / LINE_BYTES}%`;
  return (
    <details open={open}>
      <summary>
        <b>{row.name}</b>: {row.text}
      </summary>
      <table>
        <thead>
          <tr>
            <th>Moves</th>
            <th>Thread</th>
            <th class="text">Access</th>
            <th class="text">Bytes of the cache line</th>
            <th class="text">Line</th>
          </tr>
        </thead>
        <tbody>
          {row.uses.map((use, index) => (
            <tr key={index}>
              <td class="number">~{grouped(use.moves)}</td>
              <td class="number">{use.thread}</td>
              <td class="text datum">
                {use.writes ? "writes" : "reads"} {use.size} B at {use.offset} of {use.datum}
              </td>
              <td>
                <span class="line-bytes" title={`Bytes ${use.byte} to ${use.byte + use.size - 1}`}>
                  <i style={{ marginLeft: share(use.byte), width: share(use.size) }} />
                </span>
              </td>
              <td class="text">
                <LineLink at={use.at} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {row.useCount > row.uses.length && (
        <Note>And {grouped(row.useCount - row.uses.length)} more.</Note>
      )}
    </details>
  );
}

export function SharingView() {
  const table = useView().slice.memoryUse.sharing;
  if (!table) return null;
  return (
    <section class="scroll data" aria-label="Sharing" tabIndex={0}>
      {table.rows.length > 0 && <Note warn>{table.caveat}</Note>}
      {table.remark && <Note>{table.remark}</Note>}
      {table.rows.map((row, index) => (
        <SharedUses key={index} row={row} open={index < 3} />
      ))}
      <Others table={table} />
    </section>
  );
}
