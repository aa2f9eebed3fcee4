// The callers and the callees of the selection.
import { useState } from "preact/hooks";
import type { ArcRow, Figures } from "../data";
import { grouped, shortAmount } from "../format";
import { byImportance, isEstimate, knowsCalls, shown, useView } from "../view";
import { CallsCell, CostCell, FunctionLink, Note } from "../widgets";

/** Few callers at first, so that the callees below them stay in sight. */
const FIRST_ROWS = { caller: 5, callee: 100 };

function PerCallCell({ arc }: { arc: ArcRow }) {
  const { event } = useView();
  const perCall = ({ total, calls }: Figures) => (calls ? shortAmount(total / calls, event) : "–");
  // A recursive call's cost counts once, so it cannot be divided among the calls.
  if (!knowsCalls(arc) || arc.caller === arc.callee) return <td />;
  const [old, now] = [arc.old && perCall(arc.old), perCall(arc.now)];
  return (
    <td class="number" data-measure="per-call">
      {isEstimate(arc, "total") && "~"}
      {old && old !== now ? `${old} → ${now}` : now}
    </td>
  );
}

function ArcTable({ end, label }: { end: "caller" | "callee"; label: string }) {
  const { slice, selection, state } = useView();
  const [limit, setLimit] = useState(FIRST_ROWS[end]);
  const all = (end === "caller" ? slice.callers : slice.callees).get(selection.func) ?? [];
  const arcs = [...all].sort(byImportance("total"));
  const scale = arcs[0] ? Math.abs(shown(arcs[0], "total")) : 0;
  const counted = arcs.some(knowsCalls);
  const delta = slice.whole.old ? "Δ " : "";
  return (
    <div class={`${end}s ${state.counts ? "counts" : ""}`}>
      <table>
        <thead>
          <tr>
            <th class="name">{label}</th>
            <th title="Cost of these calls, with everything below them">{delta}Cost</th>
            {counted && <th class="wide">{delta}Calls</th>}
            {counted && <th class={delta ? "wide" : ""}>Per call</th>}
          </tr>
        </thead>
        <tbody>
          {arcs.slice(0, limit).map((arc) => (
            <tr key={arc[end]}>
              <td>
                <FunctionLink id={arc[end]} />
                {arc.caller === arc.callee && <small> itself</small>}
              </td>
              <CostCell row={arc} measure="total" scale={scale} />
              {counted && <CallsCell row={arc} />}
              {counted && <PerCallCell arc={arc} />}
            </tr>
          ))}
        </tbody>
      </table>
      {!arcs.length && <Note>None.</Note>}
      {arcs.length > limit && (
        <button type="button" class="link note" onClick={() => setLimit(Infinity)}>
          Show {grouped(arcs.length - limit)} more
        </button>
      )}
    </div>
  );
}

export function CallsView() {
  const { slice, selection } = useView();
  if (!slice.callers.size) return <Note>The profile does not record who calls whom.</Note>;
  return (
    <section class="scroll arcs" aria-label="Callers and callees" tabIndex={0} key={selection.func}>
      <ArcTable end="caller" label="Callers" />
      <ArcTable end="callee" label="Callees" />
    </section>
  );
}
