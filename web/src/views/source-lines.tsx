// A function's lines as table rows, with their costs, their calls, and inlined calls unfolded.
import { Fragment } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { CallRow, LineRow, Source } from "../data";
import { groupBy, loadSource } from "../data";
import { plural } from "../format";
import { centre, useLoaded } from "../hooks";
import type { View } from "../view";
import { byImportance, knowsCalls, size, useView } from "../view";
import { callsText, costSentence, costText, FunctionLink, HeatCell } from "../widgets";
import { Syntax } from "./syntax";

const CONTEXT = 3;
const SHORTEST_FOLD = 8;
const LONGEST_UNFOLD = 200;
/** A call below this share of its function is listed only while its line is selected. */
const MINOR_CALL = 0.01;
/** So is a line below this share, in a function with more than LONG_FUNCTION costed lines. */
const MINOR_LINE = 0.0005;
const LONG_FUNCTION = 400;

interface Nesting {
  func: number;
  /** The chain of inlined calls that leads here from the selection; empty at the top. */
  path: string;
  depth: number;
  /** The cost that is drawn hottest. */
  scale: number;
}

const unfoldedPaths = (view: View) => view.state.unfolded.split(",").filter(Boolean);
export const pathThrough = (path: string, call: CallRow) =>
  `${path || call.func}_${call.file}.${call.line}.${call.callee}`;

export function toggleFolds(view: View, paths: string[]): void {
  const open = unfoldedPaths(view);
  const others = open.filter((path) => !paths.includes(path));
  view.update({ unfolded: (others.length < open.length ? others : [...open, ...paths]).join() });
}

export function Remark({ depth, children }: { depth: number; children: preact.ComponentChildren }) {
  return (
    <tr class="remark" style={{ "--depth": depth }}>
      <td colSpan={3} />
      <td>{children}</td>
    </tr>
  );
}

function Call({ call, nesting }: { call: CallRow; nesting: Nesting }) {
  const view = useView();
  const path = pathThrough(nesting.path, call);
  const inlined = view.func(call.callee).inlined && view.slice.lines.has(call.callee);
  const open = inlined && unfoldedPaths(view).includes(path);
  const whole = view.slice.functions.get(call.callee);
  const depth = nesting.depth + 1;
  return (
    <>
      <tr class="call" style={{ "--depth": nesting.depth }}>
        <td colSpan={3} />
        <td>
          {inlined ? (
            <button
              type="button"
              class="fold"
              aria-expanded={open}
              onClick={() => toggleFolds(view, [path])}
            >
              {open ? "▾ fold" : "▸ unfold"}
            </button>
          ) : (
            <span class="faint">↳ </span>
          )}
          <b title={costSentence(view, call, "total")}>{costText(view, call, "total")}</b>{" "}
          <FunctionLink id={call.callee} />
          {knowsCalls(call) && <span class="faint"> {callsText(call)}×</span>}
        </td>
      </tr>
      {open && whole && size(whole) !== size(call) && (
        <Remark depth={depth}>
          These lines add up all its inlined copies ({costText(view, whole, "total")}), not this one
          alone.
        </Remark>
      )}
      {open && <FunctionLines func={call.callee} path={path} depth={depth} scale={nesting.scale} />}
    </>
  );
}

/** The numbers of the lines to draw: the wanted ones, their context, and short gaps between. */
function linesToShow(wanted: number[], context: number, source?: Source): number[] {
  const lines = new Set(wanted);
  const sorted = [...lines].sort((a, b) => a - b);
  for (const [index, line] of source ? sorted.entries() : []) {
    const next = sorted[index + 1] ?? Infinity;
    const last = next - line <= 2 * context + SHORTEST_FOLD && context ? next : line + context;
    for (let near = line - context; near <= last; near++)
      if (typeof source?.lines[near - 1] === "string") lines.add(near);
  }
  return [...lines].sort((a, b) => a - b);
}

interface LineProps {
  file: number;
  line: number;
  row?: LineRow;
  text: string;
  kind: "selected" | "outside" | "";
  /** The listing scrolls to this line. */
  isAnchor: boolean;
  nesting: Nesting;
}

function Line({ file, line, row, text, kind, isAnchor, nesting }: LineProps) {
  const view = useView();
  const { func, depth, scale } = nesting;
  const element = useRef<HTMLTableRowElement>(null);
  useLayoutEffect(() => {
    if (isAnchor) centre(element.current?.closest(".scroll") ?? null, element.current);
  }, [isAnchor]);
  return (
    <tr
      class={`line ${kind}`}
      style={{ "--depth": depth }}
      data-line={line}
      ref={element}
      onClick={() => getSelection()?.isCollapsed && view.select(func, { file, line })}
    >
      <HeatCell
        row={row}
        measure={view.func(func).mine ? view.selfMeasure : "self"}
        scale={scale}
      />
      <HeatCell row={row} measure="total" scale={scale} />
      <td class="number faint">{line}</td>
      <td class="text">
        <Syntax text={text} path={view.head.paths[file] ?? ""} />
      </td>
    </tr>
  );
}

function FileLines({ file, rows, nesting }: { file: number; rows: LineRow[]; nesting: Nesting }) {
  const view = useView();
  const { func, depth } = nesting;
  const loaded = useLoaded(loadSource, file);
  const [opened, setOpened] = useState<number[]>([]);
  const selected = !depth && view.selection.file === file ? view.selection.line : 0;
  const hottest = depth ? undefined : hottestLine(view, func);
  const anchor = selected || (!view.selection.line && hottest?.file === file ? hottest.line : 0);
  if (!loaded) return null;

  const source = loaded.value;
  const path = view.head.paths[file] ?? "";
  const total = size(view.slice.functions.get(func) ?? view.slice.whole);
  const byLine = new Map(rows.map((row) => [row.line, row]));
  const ownCalls = (view.slice.calls.get(func) ?? []).filter((call) => call.file === file);
  const calls = groupBy(ownCalls.sort(byImportance("total")), (call) => call.line);
  const major = rows.filter((it) => rows.length <= LONG_FUNCTION || size(it) >= MINOR_LINE * total);
  const start = view.func(func).file === file && source ? view.func(func).line : 0;
  const wanted = [...major.map((row) => row.line), ...opened, selected, start].filter(Boolean);
  const lines = linesToShow(wanted, depth ? 0 : CONTEXT, source);
  const [top, bottom] = [Math.min(...wanted), Math.max(...wanted)];
  const unfold = (from: number, to: number) => {
    const between = Array.from({ length: Math.min(to - from, LONGEST_UNFOLD) }, (_, i) => from + i);
    const known = between.filter((line) => byLine.has(line) || source?.lines[line - 1] != null);
    return known.length ? () => setOpened([...opened, ...known]) : undefined;
  };
  return (
    <>
      <Remark depth={depth}>
        <span class="path">{path}</span>
        {source?.stale && <b class="stale"> is newer than the profile, so lines may have moved</b>}
      </Remark>
      {lines.map((line, index) => {
        const row = byLine.get(line);
        const gapStart = (lines[index - 1] ?? line) + 1;
        const open = gapStart < line && unfold(gapStart, line);
        return (
          <Fragment key={line}>
            {open && (
              <Remark depth={depth}>
                <button type="button" class="link" onClick={open}>
                  ⋯ {plural(line - gapStart, "line")}
                </button>
              </Remark>
            )}
            <Line
              {...{ file, line, row, nesting }}
              text={source?.lines[line - 1] ?? ""}
              kind={line === selected ? "selected" : line < top || line > bottom ? "outside" : ""}
              isAnchor={line === anchor}
            />
            {calls
              .get(line)
              ?.filter((call) => line === selected || size(call) >= MINOR_CALL * total)
              .map((call) => (
                <Call key={call.callee} call={call} nesting={nesting} />
              ))}
          </Fragment>
        );
      })}
    </>
  );
}

export function hottestLine(view: View, func: number): LineRow | undefined {
  const rows = view.slice.lines.get(func)?.filter((row) => row.line > 0);
  return rows?.sort(byImportance("total"))[0];
}

export function FunctionLines(nesting: Nesting) {
  const view = useView();
  const rows = view.slice.lines.get(nesting.func) ?? [];
  const placed = rows.filter((row) => row.line > 0).sort(byImportance("total"));
  const files = [...groupBy(placed, (row) => row.file)];
  const isHome = (file: number) => +(file === view.func(nesting.func).file);
  return (
    <>
      {files
        .sort(([a], [b]) => isHome(b) - isHome(a))
        .map(([file, lines]) => (
          <FileLines key={file} file={file} rows={lines} nesting={nesting} />
        ))}
      {rows
        .filter((row) => row.line === 0 && size(row) > 0)
        .map((row) => (
          <tr key={row.file} style={{ "--depth": nesting.depth }}>
            <HeatCell row={row} measure="self" scale={nesting.scale} />
            <HeatCell row={row} measure="total" scale={nesting.scale} />
            <td />
            <td class="faint">{view.head.paths[row.file] || "(no line)"}</td>
          </tr>
        ))}
    </>
  );
}
