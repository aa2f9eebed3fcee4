// The call graph around the selection.
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { fill } from "../colour";
import { costSentence, costText, timesText, trend } from "../costs";
import { isRealFunction } from "../data/head";
import { compact, plural, splitName } from "../format";
import { useViewport } from "../hooks";
import { useView } from "../view";
import { Legend, Note, Squeezable } from "../widgets";
import type { GraphEdge, GraphNode } from "./graph-layout";
import { curve, layOutGraph, NODE_HEIGHT } from "./graph-layout";

const NODE_COUNTS = [6, 12, 24, 48];
const LONGEST_NAME = 30;
const CHARACTER_WIDTH = 7.3;

/** The part of a name that its box is made wide enough for. */
const clipped = (name: string) =>
  name.length > LONGEST_NAME ? splitName(name)[1].slice(0, LONGEST_NAME + 1) : name;

function NodeBox({ node }: { node: GraphNode }) {
  const view = useView();
  const func = view.func(node.func);
  const row = view.slice.functions.get(node.func);
  if (!row) return null;
  const marks = [func.inlined && "inlined", row.cycle > 0 && `↻ cycle ${row.cycle}`];
  const classes = [
    node.func === view.selection.func && "selected",
    view.found && (view.found.ids.has(node.func) ? "found" : "dim"),
  ];
  const title = [
    func.name,
    `Total: ${costSentence(view, row, "total")}`,
    `Self: ${costSentence(view, row, "self")}`,
    node.hidden > 0 && `${plural(node.hidden, "call")} in or out not drawn`,
  ];
  return (
    <button
      type="button"
      class={["node", ...classes].filter(Boolean).join(" ")}
      style={{
        left: node.x - node.width / 2,
        top: node.y - NODE_HEIGHT / 2,
        width: node.width,
        height: NODE_HEIGHT,
        "--fill": fill(func, row, view.head.hasLibraries),
      }}
      title={title.filter(Boolean).join("\n")}
      onClick={() => view.select(node.func)}
    >
      <span class="name">
        <Squeezable name={func.short} />
      </span>
      <small>{[costText(view, row, "total"), ...marks].filter(Boolean).join(" · ")}</small>
      {node.hidden > 0 && <i>+{node.hidden}</i>}
    </button>
  );
}

function Edge({ edge, heaviest }: { edge: GraphEdge; heaviest: number }) {
  const view = useView();
  const { arc, caller, callee } = edge;
  const cycleOf = (func: number) => view.slice.functions.get(func)?.cycle;
  const inCycle = caller === callee || (cycleOf(caller) && cycleOf(caller) === cycleOf(callee));
  return (
    <g
      class={`edge ${inCycle ? "cycle" : ""} ${trend(arc, "total")} ${arc.throughLibrary ? "indirect" : ""}`}
    >
      <path
        d={curve(edge.points)}
        stroke-width={1 + 3 * Math.sqrt(edge.weight / heaviest)}
        marker-end="url(#arrow)"
      />
    </g>
  );
}

function EdgeLabel({ edge: { arc, caller, callee, label } }: { edge: GraphEdge }) {
  const view = useView();
  const calls = timesText(arc, compact);
  const cost = caller !== callee ? costText(view, arc, "total") : "";
  return (
    <span class="edge-label" style={{ left: label.x, top: label.y }}>
      {[cost, calls].filter(Boolean).join(" · ")}
      {arc.throughLibrary > 0 && <small>through a library</small>}
    </span>
  );
}

function Drawing({ nodeCount, fit }: { nodeCount: number; fit: boolean }) {
  const { head, slice, selection, state } = useView();
  const centre = selection.func;
  const graph = useMemo(() => {
    const narrowest = state.counts ? 220 : 180;
    return layOutGraph({
      slice,
      centre,
      nodeCount,
      widthOf: (func) =>
        Math.max(
          narrowest,
          20 + CHARACTER_WIDTH * clipped(head.functions[func]?.short ?? "").length,
        ),
    });
  }, [head, slice, centre, nodeCount, state.counts]);
  const scroller = useRef<HTMLElement>(null);
  const { width, height } = useViewport(scroller);
  const fitting = Math.min(1, (width - 4) / graph.width, (height - 4) / graph.height);
  const scale = fit ? fitting : Math.max(0.8, fitting);
  useLayoutEffect(() => {
    const { x, y } = graph.nodes[0] as GraphNode;
    scroller.current?.scrollTo(x * scale - width / 2, y * scale - height / 2);
  }, [graph, scale, width, height]);
  const heaviest = Math.max(1, ...graph.edges.map((edge) => edge.weight));
  const pan = (event: PointerEvent) =>
    event.pointerType === "mouse" &&
    event.buttons === 1 &&
    scroller.current?.scrollBy(-event.movementX, -event.movementY);
  return (
    <section
      class="scroll graph"
      aria-label="Call graph"
      ref={scroller}
      tabIndex={0}
      onPointerMove={pan}
    >
      <div style={{ width: graph.width * scale, height: graph.height * scale }}>
        <div style={{ transform: `scale(${scale})` }}>
          <svg width={graph.width} height={graph.height} role="img" aria-label="Calls">
            <marker
              id="arrow"
              markerUnits="userSpaceOnUse"
              markerWidth="10"
              markerHeight="10"
              refX="8"
              refY="5"
              orient="auto"
            >
              <path d="M0,0 L10,5 L0,10 z" />
            </marker>
            {graph.edges.map((edge) => (
              <Edge key={`${edge.caller} ${edge.callee}`} edge={edge} heaviest={heaviest} />
            ))}
          </svg>
          {graph.edges.map((edge) => (
            <EdgeLabel key={`${edge.caller} ${edge.callee}`} edge={edge} />
          ))}
          {graph.nodes.map((node) => (
            <NodeBox key={node.func} node={node} />
          ))}
        </div>
      </div>
    </section>
  );
}

export function CallGraph() {
  const { slice, selection, state, update } = useView();
  const row = slice.functions.get(selection.func);
  if (!slice.hasArcs) return <Note>The profile records no calls here.</Note>;
  if (!row || !isRealFunction(row.func)) return <Note>Select a function to see its calls.</Note>;
  const step = Math.min(state.nodes, NODE_COUNTS.length - 1);
  return (
    <>
      <div class="caption">
        <span class="faint">
          The costliest calls around the selection. Dashes mark recursion; +N counts calls not
          drawn.
        </span>
        <Legend />
        <button type="button" disabled={step === 0} onClick={() => update({ nodes: step - 1 })}>
          Fewer
        </button>
        <button
          type="button"
          disabled={step === NODE_COUNTS.length - 1}
          onClick={() => update({ nodes: step + 1 })}
        >
          More
        </button>
        <button type="button" onClick={() => update({ fit: !state.fit })}>
          {state.fit ? "Full size" : "Fit"}
        </button>
      </div>
      <Drawing nodeCount={NODE_COUNTS[step] as number} fit={state.fit} />
    </>
  );
}
