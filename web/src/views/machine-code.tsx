// The instructions of the selection, those of its inlined calls and of its inlined copies included.
import { Fragment } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Code, Level } from "../data";
import { rowsInSight, useViewport } from "../hooks";
import { shown, useView } from "../view";
import { HeatCell, Note } from "../widgets";

const ROW_HEIGHT = 19;

/** An instruction, or without `index` a heading above a run of them. */
interface Entry {
  index?: number;
  /** Where the selection stands in the instruction's chain of inlined calls. */
  level?: Level;
  heading?: string;
}

function entriesOf(code: Code, func: number, nameOf: (func: number) => string): Entry[] {
  const levels = code.chains.map((chain) => chain.find(([id]) => id === func));
  const entries: Entry[] = [];
  let previous = { index: -2, host: func };
  for (const [index, [, , chain, gap]] of code.instructions.entries()) {
    const near = chain < 0 ? ~chain : chain;
    const level = levels[near];
    const host = code.chains[near]?.at(-1)?.[0];
    if (!level || host === undefined) continue;
    if (host !== previous.host) entries.push({ heading: `in ${nameOf(host)}` });
    else if (entries.length && (gap || index !== previous.index + 1))
      entries.push({ heading: "⋯" });
    entries.push({ index, level: chain < 0 ? undefined : level });
    previous = { index, host };
  }
  return entries;
}

export function MachineCode({ code }: { code: Code }) {
  const view = useView();
  const { head, slice, selection } = view;
  const entries = useMemo(
    () => entriesOf(code, selection.func, (id) => head.functions[id]?.short ?? ""),
    [code, head, selection.func],
  );
  const scroller = useRef<HTMLElement>(null);
  const [first, last] = rowsInSight(useViewport(scroller), ROW_HEIGHT);
  const rowOf = ({ index }: Entry) => slice.instructions.get(index ?? -1);
  const costOf = (entry: Entry) => {
    const row = rowOf(entry);
    return row ? shown(row, "self") : 0;
  };
  const isSelected = ({ level }: Entry) =>
    selection.line > 0 && level?.[1] === selection.file && level[2] === selection.line;
  const scale = entries.reduce((most, entry) => Math.max(most, costOf(entry)), 0);
  const candidates = entries.some(isSelected) ? entries.filter(isSelected) : entries;
  const hottest = candidates.reduce((a, b) => (costOf(b) > costOf(a) ? b : a), candidates[0] ?? {});
  const target = entries.indexOf(hottest);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || element.matches(":hover")) return; // the click that chose the line was here
    element.scrollTop = target * ROW_HEIGHT - element.clientHeight / 3;
  }, [target]);

  if (!entries.length)
    return <Note>Its machine code was not found, or costs too little to be embedded.</Note>;
  return (
    <section class="scroll listing code" aria-label="Machine code" ref={scroller} tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th>{slice.whole.old ? "New" : "Self"}</th>
            <th>Line</th>
            <th>Address</th>
            <th />
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: Math.min(first, entries.length) * ROW_HEIGHT }} />
          {entries.slice(first, last).map((entry, offset) => {
            const [address, text, chain = 0] = code.instructions[entry.index ?? -1] ?? [];
            const [, file = 0, line = 0] = entry.level ?? [];
            const inner = code.chains[chain]?.[0]?.[0] ?? selection.func;
            return (
              <Fragment key={first + offset}>
                {entry.heading ? (
                  <tr class="remark">
                    <td colSpan={3} />
                    <td>{entry.heading}</td>
                  </tr>
                ) : (
                  <tr
                    class={`line ${isSelected(entry) ? "selected" : entry.level ? "" : "outside"}`}
                    onClick={() => view.select(selection.func, { file, line })}
                  >
                    <HeatCell row={rowOf(entry)} measure="self" scale={scale} />
                    <td class="number faint">{line || ""}</td>
                    <td class="number faint">{address}</td>
                    <td class="text">
                      {text}
                      {inner !== selection.func && <small>{`  ${view.func(inner).short}`}</small>}
                    </td>
                  </tr>
                )}
              </Fragment>
            );
          })}
          <tr style={{ height: Math.max(0, entries.length - last) * ROW_HEIGHT }} />
        </tbody>
      </table>
    </section>
  );
}
