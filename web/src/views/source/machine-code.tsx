// The instructions of the selection: each under its own source line, with its calls and branches.
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { HeatCell, timesText } from "../../costs";
import type { Code, Level } from "../../data/code";
import { baseName, fixed, grouped } from "../../format";
import { rowsInSight, useViewport } from "../../hooks";
import { useScroll } from "../../memory";
import type { View } from "../../view";
import { useView, ViewContext } from "../../view";
import { FunctionLink, Note } from "../../widgets";
import type { Branch, Entry, InstructionEntry } from "./code-layout";
import { entriesOf, LANES, layOutBranches, spanOf } from "./code-layout";
import { sourceOf, useSources } from "./texts";

const ROW_HEIGHT = 19;
const LANE_WIDTH = 5;
const GUTTER = 8 + (LANES + 1) * LANE_WIDTH;

const placeText = ({ head }: View, [, file, line]: Level) =>
  line ? `${baseName(head.paths[file] ?? "")}:${line}` : "no known line";

function isSelected({ selection }: View, entry: Entry): boolean {
  const level = entry.kind === "instruction" || entry.kind === "call" ? entry.level : undefined;
  return selection.line > 0 && level?.[1] === selection.file && level[2] === selection.line;
}

function costOf(entry: Entry): number {
  if (entry.kind === "call") return Math.abs(entry.call.now.total);
  return entry.kind === "instruction" ? Math.abs(entry.row.now.self) : 0;
}

function takenText({ instruction: [, , , isConditional], row }: InstructionEntry): string {
  if (row.taken < 0 || row.executed <= 0) return "";
  if (!isConditional) return `taken ${grouped(row.taken)}`;
  return `taken ${grouped(row.taken)} (${fixed(row.takenPercent, 1)}%)`;
}

interface RowProps {
  entry: Entry;
  position: number;
  scale: number;
  /** The entry that a branch was last followed to. */
  landing?: number;
  follow(position: number): void;
}

function InstructionLine(props: RowProps & { entry: InstructionEntry }) {
  const view = useView();
  const { entry, position, scale, landing, follow } = props;
  const { instruction, row, calls, level, target } = entry;
  const [address, text, , , , levels] = instruction;
  const chain = levels.map((it) => `${placeText(view, it)} in ${view.func(it[0]).short}`);
  const kind = isSelected(view, entry) ? "selected" : level ? "" : "outside";
  return (
    <tr
      class={`line ${kind} ${position === landing ? "landing" : ""}`}
      title={chain.join("\ninlined at ")}
      onClick={() => level && view.select(level[0], { file: level[1], line: level[2] })}
    >
      <HeatCell row={row} measure="self" scale={scale} />
      <td />
      <td class="number faint">{address}</td>
      <td class="text">
        {text}
        {calls[0] && <span class="callee">{`  ${view.func(calls[0].callee).short}`}</span>}
        {target !== undefined && (
          <button
            type="button"
            class="link follow"
            title="Go to the target"
            onClick={(event) => {
              event.stopPropagation();
              follow(target);
            }}
          >
            {target > position ? "↓" : "↑"}
          </button>
        )}
        <span class="faint taken"> {takenText(entry)}</span>
      </td>
    </tr>
  );
}

function Heading({ kind, children }: { kind: string; children: ComponentChildren }) {
  return (
    <tr class={`remark ${kind}`}>
      <td colSpan={2} />
      <td colSpan={2}>{children}</td>
    </tr>
  );
}

function SourceLine({ level }: { level: Level }) {
  const view = useView();
  const [func, file, line] = level;
  const source = sourceOf(file);
  return (
    <Heading kind="origin">
      <span class="place">{placeText(view, level)}</span>{" "}
      <code>{!source?.stale && source?.lines[line - 1]?.trim()}</code>
      {func !== view.selection.func && <small> in {view.func(func).short}</small>}
    </Heading>
  );
}

function EntryRow(props: RowProps) {
  const view = useView();
  const { entry, scale } = props;
  switch (entry.kind) {
    case "instruction":
      return <InstructionLine {...props} entry={entry} />;
    case "line":
      return <SourceLine level={entry.level} />;
    case "loop":
      return (
        <Heading kind="head">
          <span class="loop">↻ {entry.text}</span>
        </Heading>
      );
    case "gap":
      return <Heading kind="gap">⋯</Heading>;
    case "holder":
      return (
        <Heading kind="holder">
          In <FunctionLink id={entry.holder.func} /> <b class="stale">{entry.holder.missing}</b>
        </Heading>
      );
    case "call":
      return (
        <tr class={`call ${isSelected(view, entry) ? "selected" : ""}`}>
          <HeatCell row={entry.call} measure="total" scale={scale} />
          <td colSpan={2} />
          <td>
            <span class="faint">↳ </span>
            <FunctionLink id={entry.call.callee} />
            <span class="faint times"> {timesText(entry.call)}</span>
          </td>
        </tr>
      );
  }
}

/** Draws the part of each branch that lies between two rows. */
function Branches({ branches, first, last }: { branches: Branch[]; first: number; last: number }) {
  const most = branches.reduce((taken, branch) => Math.max(taken, branch.taken), 1);
  const y = (row: number) => (Math.max(first - 1, Math.min(last, row)) - first + 0.5) * ROW_HEIGHT;
  const inSight = branches.filter((it) => spanOf(it)[0] < last && spanOf(it)[1] > first);
  const box = { top: first * ROW_HEIGHT, width: GUTTER, height: (last - first) * ROW_HEIGHT };
  return (
    <svg class="branches" style={box} role="img" aria-label="Branches">
      {inSight.map(({ from, to, taken, lane }) => (
        <path
          key={from}
          class={to > from ? "forward" : "backward"}
          d={`M${GUTTER},${y(from)} H${GUTTER - 9 - lane * LANE_WIDTH} V${y(to)} H${GUTTER} m-4,-3 l4,3 l-4,3`}
          stroke-width={0.75 + 1.5 * Math.sqrt(Math.max(0, taken) / most)}
        />
      ))}
    </svg>
  );
}

function Instructions({ entries }: { entries: Entry[] }) {
  const view = useView();
  const { slice, selection } = view;
  const branches = useMemo(() => layOutBranches(entries), [entries]);
  const scroller = useRef<HTMLElement>(null);
  const [first, end] = rowsInSight(useViewport(scroller), ROW_HEIGHT);
  const last = Math.min(end, entries.length);
  const shown = entries.slice(first, last);
  useSources(shown.flatMap((entry) => (entry.kind === "line" ? [entry.level[1]] : [])));
  const [landing, setLanding] = useState<number>();
  const scrollTo = (position: number) => {
    const pane = scroller.current;
    if (pane) pane.scrollTop = position * ROW_HEIGHT - pane.clientHeight / 2.5;
  };
  const follow = (position: number) => {
    setLanding(position);
    scrollTo(position);
  };
  const scale = useMemo(() => entries.reduce((a, it) => Math.max(a, costOf(it)), 0), [entries]);
  useScroll(
    scroller,
    true,
    (pane) => {
      if (pane.matches(":hover")) return; // the click that chose the line was here
      const selected = entries.filter((entry) => isSelected(view, entry));
      const candidates = selected.length ? selected : entries;
      scrollTo(entries.indexOf(candidates.reduce((a, b) => (costOf(b) > costOf(a) ? b : a))));
    },
    [entries, selection.file, selection.line],
  );
  const meaning = "Cost of the instruction itself, or of all that a call does";
  return (
    <section class="scroll listing code" aria-label="Machine code" ref={scroller} tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th title={meaning}>{slice.total.old ? "New" : "Cost"}</th>
            <th class="gutter" style={{ minWidth: GUTTER }} />
            <th>Address</th>
            <th />
          </tr>
        </thead>
        <tbody>
          <tr class="above" style={{ height: Math.min(first, last) * ROW_HEIGHT }}>
            <td />
            <td class="gutter">
              <Branches branches={branches} first={Math.min(first, last)} last={last} />
            </td>
          </tr>
          {shown.map((entry, offset) => (
            <EntryRow
              key={first + offset}
              position={first + offset}
              {...{ entry, scale, landing, follow }}
            />
          ))}
          <tr style={{ height: (entries.length - last) * ROW_HEIGHT }} />
        </tbody>
      </table>
    </section>
  );
}

export function MachineCode({ code }: { code: Code }) {
  const view = useView();
  const { func } = view.selection;
  const entries = useMemo(() => entriesOf(code, func), [code, func]);
  if (!entries.length)
    return <Note>It has no machine code here, or its code costs too little to be embedded.</Note>;
  // These are the new profile's costs even in a comparison, so they are parts of its total.
  return (
    <ViewContext.Provider value={{ ...view, base: view.slice.sides[0].whole }}>
      <Instructions entries={entries} />
    </ViewContext.Provider>
  );
}
