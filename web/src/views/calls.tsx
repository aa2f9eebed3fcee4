// The callers and the callees of the selection.
import { useState } from "preact/hooks";
import { CostCell, costSentence, meansText, trend } from "../costs";
import { knowsCalls } from "../data/columns";
import type { ArcRow } from "../data/slice";
import { baseName, grouped } from "../format";
import { byImportance, largest, useView } from "../view";
import { FunctionLink, Note } from "../widgets";

type End = "caller" | "callee";

/** Few callers at first, so that the callees below them stay in sight. */
const FIRST_ROWS = { caller: 5, callee: 100 };

/** The caller's line that makes the calls, which leads there. */
function LineCell({ arc: { caller, file, line, gone } }: { arc: ArcRow }) {
  const { head, update } = useView();
  const path = head.paths[file] ?? "";
  if (!line) return <td />;
  const place = gone ? { file: 0, line: 0 } : { file, line };
  return (
    <td>
      <button
        type="button"
        class="link call-site"
        title={`${path}:${line} ${gone ? "made" : "makes"} the costliest of these calls`}
        onClick={() => update({ fn: caller, ...place, detail: "source" })}
      >
        <span>{baseName(path)}</span>:{line}
      </button>
    </td>
  );
}

function ArcTable({ end, label }: { end: End; label: string }) {
  const view = useView();
  const { slice, selection } = view;
  const [limit, setLimit] = useState(FIRST_ROWS[end]);
  const arcs = slice[`${end}s`](selection.func).sort(byImportance("total"));
  const row = slice.functions.get(selection.func);
  const missing = (end === "caller" ? row?.missingCallers : row?.missingCallees) ?? 0;
  const [counted, placed] = [arcs.some(knowsCalls), arcs.some((arc) => arc.line)];
  const scale = largest(arcs, "total");
  const compared = Boolean(slice.total.old);
  return (
    <div class={`${end}s`}>
      <table>
        <thead>
          <tr>
            <th class="name">{label}</th>
            {placed && <th class="where">Line</th>}
            <th title="Cost of these calls, with everything below them">{compared && "Δ "}Cost</th>
            {counted && <th>Calls</th>}
            {counted && <th>{compared ? "Total per call" : "Per call"}</th>}
          </tr>
        </thead>
        <tbody>
          {arcs.slice(0, limit).map((arc) => (
            <tr key={arc[end]}>
              <td>
                <FunctionLink id={arc[end]} />
                {arc.caller === arc.callee && <small> itself</small>}
                {arc.throughLibrary > 0 && <small> through a library</small>}
              </td>
              {placed && <LineCell arc={arc} />}
              <CostCell row={arc} measure="total" scale={scale} />
              {counted && (
                <td class={`number ${knowsCalls(arc) && trend(arc, "calls")}`} data-measure="calls">
                  {knowsCalls(arc) && costSentence(view, arc, "calls")}
                </td>
              )}
              {counted && (
                <td class="number" data-measure="per-call">
                  {meansText(view, slice.arcMeans(arc))}
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {!arcs.length && !missing && <Note>{slice.charged ? "None in my code." : "None."}</Note>}
      {arcs.length > limit && (
        <button type="button" class="link note" onClick={() => setLimit(Infinity)}>
          Show {grouped(arcs.length - limit)} more
        </button>
      )}
      {missing > 0 && <Note>Too cheap to be kept in this file: {grouped(missing)}.</Note>}
    </div>
  );
}

export function CallsView() {
  const { slice, selection } = useView();
  if (!slice.hasArcs) return <Note>The profile records no calls here.</Note>;
  if (!slice.functions.has(selection.func)) return null;
  return (
    <section class="scroll arcs" aria-label="Callers and callees" tabIndex={0} key={selection.func}>
      <ArcTable end="caller" label="Callers" />
      <ArcTable end="callee" label="Callees" />
    </section>
  );
}
