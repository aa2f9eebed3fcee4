// The selection's source, with its machine code beside it.
import { isRealFunction, loadCode, PRUNED_LINES } from "../data";
import { useLoaded } from "../hooks";
import type { View } from "../view";
import { shown, useView } from "../view";
import { Note, Toggle } from "../widgets";
import { MachineCode } from "./machine-code";
import { FunctionLines, hottestLine, pathThrough, Remark, toggleFolds } from "./source-lines";

function handleKey(view: View, event: KeyboardEvent): void {
  const { func, file, line } = view.selection;
  if (event.key === "Enter" && event.target === event.currentTarget) {
    const here = view.slice.calls.get(func)?.filter((it) => it.file === file && it.line === line);
    const inlined = (here ?? []).filter((call) => view.func(call.callee).inlined);
    toggleFolds(
      view,
      inlined.map((call) => pathThrough("", call)),
    );
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    const rows = (view.slice.lines.get(func) ?? []).filter((row) => row.line > 0);
    rows.sort((a, b) => a.file - b.file || a.line - b.line);
    const at = rows.findIndex((row) => row.file === file && row.line === line);
    const next = at < 0 ? hottestLine(view, func) : rows[at + (event.key === "ArrowUp" ? -1 : 1)];
    if (next) view.select(func, next, "lines");
  }
}

function Listing() {
  const view = useView();
  const { func } = view.selection;
  const hottest = hottestLine(view, func);
  if (!hottest)
    return (
      <Note>
        {!isRealFunction(func)
          ? "Select a function to see its source."
          : view.slice.lines.get(func)?.some((row) => row.file === PRUNED_LINES)
            ? "Its lines cost too little to be kept in this file."
            : "The profile has no lines for this function. Build it with -g, or install its debug symbols."}
      </Note>
    );
  const scale = Math.abs(shown(hottest, "total"));
  const missing = view.head.withSource
    ? "No text: the file was not found, or costs too little to be embedded"
    : "No text: the page was written with --no-source";
  const delta = view.slice.whole.old ? "Δ " : "";
  return (
    <section
      class="scroll listing source"
      aria-label="Source"
      tabIndex={0}
      onKeyDown={(event) => handleKey(view, event)}
    >
      <table>
        <thead>
          <tr>
            <th title="Cost of the line's own code">{delta}Self</th>
            <th title="Cost of the line with all that it calls">{delta}Total</th>
            <th>Line</th>
            <th class="missing">{!view.head.sources.includes(hottest.file) && missing}</th>
          </tr>
        </thead>
        <tbody>
          {delta && (
            <Remark depth={0}>
              This is the new source. Each line is compared with the old one that it most resembles.
            </Remark>
          )}
          <FunctionLines func={func} path="" depth={0} scale={scale} />
        </tbody>
      </table>
    </section>
  );
}

function CodeBeside() {
  const code = useLoaded(loadCode, undefined)?.value;
  return code ? <MachineCode code={code} /> : null;
}

export function SourceView() {
  const { slice, state, selection, update } = useView();
  const hasCode = slice.instructions.size > 0;
  return (
    <div class="side-by-side" key={selection.func}>
      {hasCode && (
        <Toggle
          on={state.code}
          set={(code) => update({ code })}
          title="Show the instructions beside the source (a)"
        >
          Machine code
        </Toggle>
      )}
      <Listing />
      {hasCode && state.code && <CodeBeside />}
    </div>
  );
}
