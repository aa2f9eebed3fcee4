// The window's three panes: the table, an overview, and the details of the selection.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { isRealFunction } from "./data";
import { baseName } from "./format";
import type { Measure } from "./view";
import { knowsCalls, useView } from "./view";
import { CallsView } from "./views/calls";
import { FlameGraph } from "./views/flame";
import { FunctionTable } from "./views/functions";
import { CallGraph } from "./views/graph";
import { SourceView } from "./views/source";
import { costSentence, MEANINGS } from "./widgets";

/** The number key that shows a tab is its position here. */
export const TABS = [
  { pane: "overview", id: "down", label: "Flame graph", draw: () => <FlameGraph upward={false} /> },
  { pane: "overview", id: "up", label: "Bottom up", draw: () => <FlameGraph upward={true} /> },
  { pane: "overview", id: "graph", label: "Call graph", draw: () => <CallGraph /> },
  { pane: "detail", id: "source", label: "Source", draw: () => <SourceView /> },
  { pane: "detail", id: "calls", label: "Callers and callees", draw: () => <CallsView /> },
] as const;

interface PaneProps {
  pane: "overview" | "detail";
  /** The tab to show until the user chooses one. */
  usual: string;
  children?: ComponentChildren;
}

function Pane({ pane, usual, children }: PaneProps) {
  const { state, update } = useView();
  const tabs = TABS.filter((tab) => tab.pane === pane);
  const current = tabs.find((it) => it.id === state[pane]) ?? tabs.find((it) => it.id === usual);
  const full = state.full === pane;
  return (
    <section class={`pane ${pane} ${full ? "full" : ""}`}>
      {children}
      <div class="tabs">
        <div role="tablist">
          {tabs.map((tab) => (
            <button
              key={tab.id}
              type="button"
              role="tab"
              aria-selected={tab === current}
              title={`Key ${TABS.indexOf(tab) + 1}`}
              onClick={() => update({ [pane]: tab.id, ...(pane === "overview" && { zoom: "" }) })}
            >
              {tab.label}
            </button>
          ))}
        </div>
        <button type="button" class="link" onClick={() => update({ full: full ? "" : pane })}>
          {full ? "Restore" : "Enlarge"}
        </button>
      </div>
      {current?.draw()}
    </section>
  );
}

function SelectionSummary() {
  const view = useView();
  const func = view.func(view.selection.func);
  const row = view.slice.functions.get(func.id);
  const path = view.head.paths[func.file] ?? "";
  const figure = (label: string, measure: Measure) =>
    row && (
      <span title={MEANINGS[measure]} data-measure={measure}>
        <span class="faint">{label}</span> {costSentence(view, row, measure)}
      </span>
    );
  const place = [
    baseName(path) + (path && func.line ? `:${func.line}` : ""),
    baseName(func.object),
  ];
  return (
    <div id="selection">
      <h2 title={func.name}>{func.name}</h2>
      <p>
        {func.inlined && <span class="badge">inlined</span>}
        {isRealFunction(func.id) && !func.mine && <span class="badge">library</span>}
        {view.slice.hasInclusive && isRealFunction(func.id) && figure("Total", "total")}
        {view.mineOnly && func.mine
          ? figure("Self with libraries", "mine")
          : figure("Self", "self")}
        {row && knowsCalls(row) && figure("Calls", "calls")}
        {!row && <span>It has no cost here, or too little to be kept.</span>}
        <span class="faint" title={`${path}\n${func.object}`}>
          {place.filter(Boolean).join(" · ")}
        </span>
      </p>
    </div>
  );
}

/** A border between panes, which sets a percentage of the window when it is dragged. */
function Splitter({ axis, set }: { axis: "x" | "y"; set(percent: number): void }) {
  const drag = (event: PointerEvent) => {
    const handle = event.currentTarget as HTMLElement;
    const box = handle.parentElement?.getBoundingClientRect();
    if (!box || !handle.hasPointerCapture(event.pointerId)) return;
    const share = axis === "x" ? (event.x - box.x) / box.width : (event.y - box.y) / box.height;
    set(Math.min(85, Math.max(15, 100 * share)));
  };
  return (
    <div
      class={`splitter ${axis}`}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={drag}
    />
  );
}

export function Panes() {
  const { head, slice, state, selection } = useView();
  const [x, setX] = useState<number>();
  const [y, setY] = useState(48);
  const hasSource = slice.lines.get(selection.func)?.some((row) => head.sources.includes(row.file));
  return (
    <main
      class={slice.whole.old && "compared"}
      style={{ "--x": x ? `${x}%` : `max(34%, ${state.counts ? 540 : 430}px)`, "--y": `${y}%` }}
    >
      <FunctionTable />
      <Splitter axis="x" set={setX} />
      <Pane pane="overview" usual="down" />
      <Splitter axis="y" set={setY} />
      <Pane
        pane="detail"
        usual={hasSource || state.code || !slice.callers.size ? "source" : "calls"}
      >
        <SelectionSummary />
      </Pane>
    </main>
  );
}
