// The window's three panes: the table, an overview, and the details of the selection.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Head } from "./data/head";
import { SelectionSummary } from "./selection";
import { useView } from "./view";
import { CallsView } from "./views/calls";
import { DataTable, SharingView } from "./views/data";
import { FlameGraph } from "./views/flame";
import { FunctionTable } from "./views/functions";
import { CallGraph } from "./views/graph";
import { GrowthView } from "./views/growth";
import { HeapView, hasHeapPlot } from "./views/heap";
import { MixView } from "./views/mix";
import { SourceView } from "./views/source";

/** The number key that shows a tab is its position among those that the page has. */
const TABS = [
  { pane: "overview", id: "down", label: "Flame graph", draw: () => <FlameGraph upward={false} /> },
  { pane: "overview", id: "up", label: "Bottom up", draw: () => <FlameGraph upward={true} /> },
  { pane: "overview", id: "graph", label: "Call graph", draw: () => <CallGraph /> },
  { pane: "detail", id: "source", label: "Source", draw: () => <SourceView /> },
  { pane: "detail", id: "calls", label: "Callers and callees", draw: () => <CallsView /> },
  { pane: "overview", id: "growth", label: "Growth", draw: () => <GrowthView /> },
  { pane: "overview", id: "mix", label: "Intensity", draw: () => <MixView /> },
  { pane: "overview", id: "heap", label: "Heap", draw: () => <HeapView /> },
  { pane: "overview", id: "data", label: "Data", draw: () => <DataTable /> },
  { pane: "overview", id: "sharing", label: "Sharing", draw: () => <SharingView /> },
] as const;

export function tabsOf(head: Head) {
  const has: Record<string, boolean> = {
    growth: head.hasGrowth,
    mix: head.hasMix,
    data: head.hasData,
    sharing: head.hasSharing,
    heap: hasHeapPlot(head),
  };
  return TABS.filter(({ id }) => has[id] ?? true);
}

interface PaneProps {
  pane: "overview" | "detail";
  /** The tab to show until the user chooses one. */
  usual: string;
  children?: ComponentChildren;
}

function Pane({ pane, usual, children }: PaneProps) {
  const { head, state, update } = useView();
  const tabs = tabsOf(head).filter((tab) => tab.pane === pane);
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
              title={`Key ${tabsOf(head).indexOf(tab) + 1}`}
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
  const hasSource = slice
    .listingOf(selection.func)
    ?.lines.some((row) => row.gone || head.sources.includes(row.file));
  const extraColumns =
    (slice.total.old ? 100 : slice.rates.length ? 60 : 0) + (state.counts ? 110 : 0);
  return (
    <main
      class={slice.total.old && "compared"}
      style={{ "--x": x ? `${x}%` : `clamp(36%, ${430 + extraColumns}px, 50%)`, "--y": `${y}%` }}
    >
      <FunctionTable />
      <Splitter axis="x" set={setX} />
      <Pane
        pane="overview"
        usual={head.hasGrowth ? "growth" : hasHeapPlot(head) ? "heap" : "down"}
      />
      <Splitter axis="y" set={setY} />
      <Pane pane="detail" usual={hasSource || state.code || !slice.hasArcs ? "source" : "calls"}>
        <SelectionSummary />
      </Pane>
    </main>
  );
}
