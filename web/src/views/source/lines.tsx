// A listing as table rows: its lines with their costs, their calls, and inlined calls unfolded.
import type { ComponentChildren } from "preact";
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { costSentence, costText, HeatCell, timesText } from "../../costs";
import type { Source } from "../../data/head";
import type { CallRow, LineRow, Listing } from "../../data/slice";
import { plural } from "../../format";
import { hasInclusive, size, useView } from "../../view";
import { FunctionLink } from "../../widgets";
import { isOpen, pathThrough, toggleFolds } from "./folds";
import { Syntax } from "./syntax";
import { sourceOf } from "./texts";

const CONTEXT = 3;
const SHORTEST_FOLD = 8;
const LONGEST_UNFOLD = 200;
/** A call below this part of the costliest line is listed only while its own line is selected. */
const MINOR_CALL = 0.01;
/** So is a line below this part, in a function with more than LONG_FUNCTION lines that ran. */
const MINOR_LINE = 0.001;
const LONG_FUNCTION = 400;

export interface Nesting {
  listing: Listing;
  /** The chain of inlined calls that leads here: see folds.ts. */
  path: string;
  depth: number;
  /** The cost that is drawn hottest. */
  scale: number;
  /** The size of the costliest line. */
  most: number;
}

export function Remark({ depth, children }: { depth: number; children: ComponentChildren }) {
  return (
    <tr class="remark" style={{ "--depth": depth }}>
      <td colSpan={3} />
      <td>{children}</td>
    </tr>
  );
}

function Call({ call, path, nesting }: { call: CallRow; path: string; nesting: Nesting }) {
  const view = useView();
  const open = call.unfolds > 0 && isOpen(view, path);
  const copy = open ? view.slice.unfold(call) : undefined;
  const depth = nesting.depth + 1;
  return (
    <>
      <tr class="call" style={{ "--depth": nesting.depth }}>
        <td colSpan={3} />
        <td>
          {call.unfolds ? (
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
          <span class="faint times"> {timesText(call)}</span>
        </td>
      </tr>
      {copy && <Lines {...nesting} listing={copy} path={path} depth={depth} />}
      {open && !copy && (
        <Remark depth={depth}>Its lines cost too little to be kept in this file.</Remark>
      )}
    </>
  );
}

interface LineProps {
  file: number;
  line: number;
  row?: LineRow;
  kind?: "selected" | "outside";
  nesting: Nesting;
}

function LineText({ file, line, row }: LineProps) {
  const { head, slice } = useView();
  const path = head.paths[file] ?? "";
  if (!line) return <i class="faint">code of no known line</i>;
  if (!row?.gone) return <Syntax text={sourceOf(file)?.lines[line - 1] ?? ""} path={path} />;
  const text = slice.goneText(row);
  if (text === undefined) return <i class="faint">a line that went; its old text is not at hand</i>;
  return (
    <del title={`Line ${line} of the old ${path}`}>
      <Syntax text={text} path={path} />
    </del>
  );
}

function Line(props: LineProps) {
  const view = useView();
  const { file, line, row, kind, nesting } = props;
  const { listing, depth, scale } = nesting;
  const least = MINOR_CALL * nesting.most;
  const calls = (row ? view.slice.callsOf(row) : [])
    .map((call) => ({ call, path: pathThrough(nesting.path, row as LineRow, call) }))
    .filter(({ call, path }) => depth || kind || size(call) >= least || isOpen(view, path));
  const select = () =>
    !row?.gone && getSelection()?.isCollapsed && view.select(listing.func, { file, line });
  const loop = row && view.slice.loopText(row);
  const missed = row && view.slice.memoryUse.lineData[`${file}:${line}`];
  const waste = row && view.slice.wasteText(row);
  const isHottest = !depth && row !== undefined && row === listing.hottest;
  return (
    <>
      <tr
        class={["line", kind, row?.gone && "gone", isHottest && "hottest"]
          .filter(Boolean)
          .join(" ")}
        style={{ "--depth": depth }}
        data-line={line}
        onClick={select}
      >
        <HeatCell row={row} measure="self" scale={scale} />
        <HeatCell row={hasInclusive(view.slice) ? row : undefined} measure="total" scale={scale} />
        <td class="number faint">{line ? `${row?.gone ? "was " : ""}${line}` : ""}</td>
        <td class="text">
          <LineText {...props} />
        </td>
      </tr>
      {loop && (
        <Remark depth={depth}>
          <span class="loop">↻ {loop}</span>
        </Remark>
      )}
      {missed && (
        <Remark depth={depth}>
          <span class="missed">{missed}</span>
        </Remark>
      )}
      {waste && (
        <Remark depth={depth}>
          <span class="waste">{waste}</span>
        </Remark>
      )}
      {calls.map((it) => (
        <Call key={it.call.index} {...it} nesting={nesting} />
      ))}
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

/** The rows of one file. Those that went are kept by the line that they follow, or by 0. */
interface Section {
  file: number;
  rows: Map<number, LineRow>;
  gone: Map<number, LineRow[]>;
}

function sectionsOf(lines: LineRow[]): Section[] {
  const sections = new Map<number, Section>();
  let previous = { file: (lines.find((row) => !row.gone) ?? lines[0])?.file ?? 0, line: 0 };
  for (const row of lines) {
    if (!row.gone) previous = row;
    const { file, line } = previous;
    const section = sections.get(file) ?? { file, rows: new Map(), gone: new Map() };
    sections.set(file, section);
    if (row.gone) section.gone.set(line, [...(section.gone.get(line) ?? []), row]);
    else section.rows.set(line, row);
  }
  return [...sections.values()];
}

function FileLines({ file, rows, gone, nesting }: Section & { nesting: Nesting }) {
  const view = useView();
  const { listing, depth } = nesting;
  const [opened, setOpened] = useState<number[]>([]);
  const source = sourceOf(file);
  const func = view.func(listing.func);
  const selected = !depth && view.selection.file === file ? view.selection.line : 0;
  const least = rows.size > LONG_FUNCTION ? nesting.most : 0;
  const major = [...rows.values()].filter(
    (row) =>
      size(row) >= MINOR_LINE * least || row === listing.hottest || (row.old && row.shown.total),
  );
  const start = func.file === file && source && rows.size ? func.line : 0;
  const costly = [...major.map((row) => row.line), ...gone.keys()];
  const wanted = [...costly, ...opened, selected, start].filter(Boolean);
  const lines = linesToShow(wanted, depth ? 0 : CONTEXT, source);
  const [top, bottom] = [Math.min(...wanted), Math.max(...wanted)];
  const unfold = (from: number, to: number) => {
    const between = Array.from({ length: Math.min(to - from, LONGEST_UNFOLD) }, (_, i) => from + i);
    const hidden = [...rows.keys()].filter((line) => line >= from && line < to);
    const texts = between.filter((line) => source?.lines[line - 1] != null);
    const known = [...texts, ...hidden.slice(0, LONGEST_UNFOLD)];
    return known.length ? () => setOpened([...opened, ...known]) : undefined;
  };
  const goneAfter = (line: number) =>
    gone.get(line)?.map((row) => <Line key={row.index} {...row} row={row} nesting={nesting} />);
  const kindOf = (line: number) =>
    line === selected ? "selected" : line < top || line > bottom ? "outside" : undefined;
  const firstRan = major[0]?.line;
  return (
    <>
      <Remark depth={depth}>
        <span class="path">{view.head.paths[file]}</span>
        {source?.stale && <b class="stale"> is newer than the profile, so lines may have moved</b>}
      </Remark>
      {!firstRan && goneAfter(0)}
      {lines.map((line, index) => {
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
            {line === firstRan && goneAfter(0)}
            <Line {...{ file, line, nesting }} row={rows.get(line)} kind={kindOf(line)} />
            {goneAfter(line)}
          </Fragment>
        );
      })}
    </>
  );
}

export function Lines(nesting: Nesting) {
  const { lines } = nesting.listing;
  return (
    <>
      {sectionsOf(lines.filter((row) => row.line)).map((section) => (
        <FileLines key={section.file} {...section} nesting={nesting} />
      ))}
      {lines
        .filter((row) => !row.line && (size(row) || size(row, "self")))
        .map((row) => (
          <Line key={row.index} {...row} row={row} nesting={nesting} />
        ))}
    </>
  );
}
