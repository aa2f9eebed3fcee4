// Chooses the functions around the selection, and has dagre lay them out.
import { Graph, layout } from "@dagrejs/dagre";
import type { ArcRow, Slice } from "../data/slice";
import { size } from "../view";

export interface Point {
  x: number;
  y: number;
}

export interface GraphNode extends Point {
  func: number;
  width: number;
  /** How many of its callers and callees are not drawn. */
  hidden: number;
}

interface Link {
  caller: number;
  callee: number;
  arc: ArcRow;
  weight: number;
}

export interface GraphEdge extends Link {
  points: Point[];
  label: Point;
}

export const NODE_HEIGHT = 40;
const MOST_EDGES_A_NODE = 2.5;

type Direction = "caller" | "callee";

export interface GraphOptions {
  slice: Slice;
  centre: number;
  nodeCount: number;
  widthOf(func: number): number;
}

/** The calls between `func` and other functions, in one direction. */
function linksOf({ slice }: GraphOptions, func: number, toward: Direction): Link[] {
  return slice[`${toward}s`](func).map((arc) => ({
    caller: arc.caller,
    callee: arc.callee,
    arc,
    weight: size(arc),
  }));
}

/** Grows outward along the costliest calls, so that each function is joined to the centre. */
function grow(
  options: GraphOptions,
  chosen: Map<number, Link | undefined>,
  toward: Direction,
  limit: number,
) {
  const frontier: { link: Link; rank: number }[] = [];
  const reach = (func: number, most: number) => {
    const links = linksOf(options, func, toward).sort((a, b) => b.weight - a.weight);
    for (const link of links.slice(0, Math.max(3, options.nodeCount / 3)))
      frontier.push({ link, rank: 0.7 * Math.min(most, link.weight) }); // near ones come first
    frontier.sort((a, b) => a.rank - b.rank);
  };
  reach(options.centre, Infinity);
  const floor = (frontier.at(-1)?.rank ?? 0) / (options.nodeCount ** 2 * 2);
  for (let next = frontier.pop(); next && chosen.size < limit; next = frontier.pop()) {
    if (next.rank < floor) break;
    if (chosen.has(next.link[toward])) continue;
    chosen.set(next.link[toward], next.link);
    reach(next.link[toward], next.rank);
  }
}

function chooseLinks(options: GraphOptions, chosen: Map<number, Link | undefined>): Link[] {
  const key = (link: Link) => `${link.caller} ${link.callee}`;
  const needed = [...chosen.values()].filter((link) => link !== undefined);
  const links = new Map(needed.map((link) => [key(link), link]));
  const others = [...chosen.keys()]
    .flatMap((func) => linksOf(options, func, "callee"))
    .filter((link) => chosen.has(link.callee) && !links.has(key(link)))
    .sort((a, b) => +(b.caller === b.callee) - +(a.caller === a.callee) || b.weight - a.weight);
  return [...needed, ...others].slice(0, Math.ceil(chosen.size * MOST_EDGES_A_NODE));
}

export function layOutGraph(options: GraphOptions) {
  const chosen = new Map<number, Link | undefined>([[options.centre, undefined]]);
  grow(options, chosen, "callee", Math.ceil(options.nodeCount * 0.6));
  grow(options, chosen, "caller", options.nodeCount);
  const links = chooseLinks(options, chosen);
  const between = links.filter((link) => link.caller !== link.callee);

  const graph = new Graph();
  graph.setGraph({ nodesep: 24, edgesep: 8, ranksep: 22, marginx: 70, marginy: 12 });
  for (const func of chosen.keys())
    graph.setNode(`${func}`, { width: options.widthOf(func), height: NODE_HEIGHT });
  for (const { caller, callee } of between)
    graph.setEdge(`${caller}`, `${callee}`, { width: 104, height: 14, labelpos: "c" });
  layout(graph);

  const nodes = [...chosen.keys()].map((func): GraphNode => {
    const { x, y, width } = graph.node(`${func}`);
    const { slice } = options;
    const { missingCallers = 0, missingCallees = 0 } = slice.functions.get(func) ?? {};
    const all =
      slice.callers(func).length + slice.callees(func).length + missingCallers + missingCallees;
    const drawn = links.reduce((sum, it) => sum + +(it.caller === func) + +(it.callee === func), 0);
    return { func, x, y, width, hidden: Math.max(0, all - drawn) };
  });
  const edges = links.map((link): GraphEdge => {
    if (link.caller === link.callee) return { ...link, ...loop(graph.node(`${link.caller}`)) };
    const { points, x, y } = graph.edge(`${link.caller}`, `${link.callee}`);
    return { ...link, points, label: { x, y } };
  });
  const { width, height } = graph.graph();
  return { nodes, edges, width: width as number, height: height as number };
}

/** The edge of a function that calls itself, at its right side. */
function loop({ x, y, width }: Point & { width: number }) {
  const side = x + width / 2;
  const points = [
    { x: side, y: y - 10 },
    { x: side + 24, y: y - 12 },
    { x: side + 24, y: y + 12 },
    { x: side, y: y + 10 },
  ];
  return { points, label: { x: side + 26, y: y - 22 } };
}

/** A smooth line from the first point to the last, drawn toward those between. */
export function curve(points: Point[]): string {
  const steps = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2] as Point;
    const isLast = index === points.length - 3;
    const end = isLast ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x},${point.y} ${end.x},${end.y}`;
  });
  return `M${points[0]?.x},${points[0]?.y} ${steps.join(" ")}`;
}
