// The flame graph, from callers down to callees or the other way.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { fill } from "../colour";
import { costSentence, costText, estimatesClause } from "../costs";
import { isEstimate, knowsCalls } from "../data/columns";
import { isRealFunction, ROOT, SMALLER } from "../data/head";
import { reveal, rowsInSight, useViewport } from "../hooks";
import { useScroll } from "../memory";
import type { View } from "../view";
import { hasInclusive, size, useView } from "../view";
import { Legend, Note, Squeezable, Toggle } from "../widgets";
import type { Box, Flame, Frame } from "./flame-layout";
import {
  boxesOf,
  frameAt,
  layOutFlame,
  linkFrames,
  neighbour,
  pathOf,
  widestFrame,
} from "./flame-layout";

const ROW_HEIGHT = 20;

const nameOf = (view: View, { row }: Frame) => view.func(row.func).short;

interface BoxProps {
  box: Box;
  depth: number;
  zoomed: Frame;
  cursor?: Frame;
}

function FrameBox({ box, depth, zoomed, cursor }: BoxProps) {
  const view = useView();
  const { frame, width } = box;
  const found = view.found && box.members.some(({ row }) => view.found?.ids.has(row.func));
  const classes = {
    frame: true,
    crowd: !frame,
    found,
    dim: view.found ? !found : depth < zoomed.depth,
    selected: frame?.row.func === view.selection.func && isRealFunction(view.selection.func),
    cursor: frame && frame === cursor,
    estimated: frame && isEstimate(frame.row.shown, "total"),
    summed: frame && frame.row.func !== ROOT && !isRealFunction(frame.row.func),
  };
  const colour = frame && fill(view.func(frame.row.func), frame.row, view.head.hasLibraries);
  return (
    <div
      class={Object.entries(classes)
        .flatMap(([name, applies]) => (applies ? [name] : []))
        .join(" ")}
      style={{ left: box.x, top: depth * ROW_HEIGHT, width, "--fill": colour }}
    >
      {frame && width > 24 && <Squeezable name={nameOf(view, frame)} bare={width < 100} />}
      {frame && width > 70 + 7 * Math.min(nameOf(view, frame).length, 28) && (
        <small>{costText(view, frame.row, "total")}</small>
      )}
    </div>
  );
}

interface FramesProps extends Pick<BoxProps, "zoomed" | "cursor"> {
  boxes: Box[][];
  first: number;
  last: number;
}

function Frames({ boxes, first, last, ...marks }: FramesProps) {
  return (
    <div style={{ height: boxes.filter((level) => level.length).length * ROW_HEIGHT }}>
      {[...boxes.entries()].slice(first, last).map(([depth, level]) => (
        <div key={depth}>
          {level.map((box) => (
            <FrameBox key={box.x} box={box} depth={depth} {...marks} />
          ))}
        </div>
      ))}
    </div>
  );
}

interface Pointer {
  x: number;
  y: number;
}

function Tooltip({ frame, x, y, upward }: Pointer & { frame: Frame; upward: boolean }) {
  const view = useView();
  const { row } = frame;
  const func = view.func(row.func);
  const place = {
    ...(x < innerWidth / 2 ? { left: x + 12 } : { right: innerWidth - x + 12 }),
    ...(y < innerHeight - 160 ? { top: y + 16 } : { bottom: innerHeight - y + 12 }),
  };
  const label = !upward ? "Total here" : frame.depth === 1 ? "Self" : "Through this caller";
  return (
    <div class="tooltip" role="tooltip" style={place}>
      <b>{row.func === SMALLER ? "The sum of calls too small or deep to be kept" : func.name}</b>
      {func.inlined && <div class="faint">inlined</div>}
      <div>
        {label}: {costSentence(view, row, "total")}
      </div>
      {!upward && isRealFunction(row.func) && <div>Self: {costSentence(view, row, "self")}</div>}
      {knowsCalls(row) && <div>Calls: {costSentence(view, row, "calls")}</div>}
      {isEstimate(row.shown, "total") && <div class="faint">An estimate, not a measurement.</div>}
    </div>
  );
}

const revealFrame = (scroller: HTMLElement | null, { depth }: Frame) =>
  reveal(scroller, depth * ROW_HEIGHT, (depth + 1) * ROW_HEIGHT);

interface CaptionProps {
  upward: boolean;
  zoomed: Frame;
  target?: Frame;
  hasStartup: boolean;
}

function Caption({ upward, zoomed, target, hasStartup }: CaptionProps) {
  const { slice, state, update } = useView();
  const meaning = upward
    ? "Where the cost is spent, with callers below."
    : "Callers stand above what they call.";
  return (
    <div class="caption">
      <span class="faint">
        {meaning} Width is cost{slice.total.old && " in both runs"}. Double-click to zoom.
      </span>
      <Legend />
      {hasStartup && (
        <Toggle
          on={state.startup}
          set={(startup) => update({ startup })}
          title="Show the frames that lead to main"
        >
          Start-up
        </Toggle>
      )}
      <button
        type="button"
        disabled={!target || target === zoomed}
        onClick={() => target && update({ zoom: pathOf(target) })}
      >
        Zoom to selection
      </button>
      <button type="button" disabled={!zoomed.parent} onClick={() => update({ zoom: "" })}>
        Reset
      </button>
    </div>
  );
}

function Notes({ flame }: { flame: Flame }) {
  const { slice } = useView();
  const estimated = useMemo(
    () => flame.levels.some((level) => level.some(({ row }) => isEstimate(row.shown, "total"))),
    [flame],
  );
  return (
    <>
      {estimated && (
        <Note warn>
          <b>A striped frame is an estimate:</b> {estimatesClause(slice)}
        </Note>
      )}
      {!hasInclusive(slice) && <Note>The profile does not record who calls whom.</Note>}
      {!size(slice.total) && <Note>There is no cost to show.</Note>}
    </>
  );
}

export function FlameGraph({ upward }: { upward: boolean }) {
  const view = useView();
  const { slice, state, selection, update } = view;
  const { root, startup } = useMemo(() => linkFrames(slice.frames(upward)), [slice, upward]);
  const showsStartup = state.startup || startup.some((frame) => frame.row.func === state.fn);
  const flame = useMemo(
    () => layOutFlame(root, showsStartup ? [] : startup),
    [root, startup, showsStartup],
  );
  const zoomed = frameAt(flame.root, state.zoom);
  const scroller = useRef<HTMLDivElement>(null);
  const viewport = useViewport(scroller);
  const boxes = useMemo(
    () => flame.levels.map((level) => boxesOf(level, zoomed, viewport.width)),
    [flame, zoomed, viewport.width],
  );
  const [pointer, setPointer] = useState<Pointer>();
  const [picked, setPicked] = useState("");
  const cursor = useMemo(() => {
    const frame = frameAt(flame.root, picked);
    return frame.row.func === selection.func ? frame : widestFrame(flame, selection.func);
  }, [flame, picked, selection.func]);
  // A new zoom goes to the top. A choice made in another view is brought into sight.
  const drawn = useRef<Frame>();
  useScroll(
    scroller,
    viewport.width > 0,
    (graph) => {
      if (drawn.current !== zoomed) graph.scrollTop = (zoomed.depth - 2) * ROW_HEIGHT;
      const isDrawn = cursor && boxes[cursor.depth]?.some((box) => box.members.includes(cursor));
      if (isDrawn && state.fn >= 0 && !graph.matches(":hover")) revealFrame(graph, cursor);
    },
    [zoomed, cursor],
  );
  useLayoutEffect(() => {
    if (viewport.width) drawn.current = zoomed;
  });

  const frameUnder = (point: Pointer) => {
    if (!scroller.current) return undefined;
    const area = scroller.current.getBoundingClientRect();
    const [x, y] = [point.x - area.left, point.y - area.top + scroller.current.scrollTop];
    const box = boxes[Math.floor(y / ROW_HEIGHT)]?.find((it) => x >= it.x && x < it.x + it.width);
    return box?.members[Math.floor(((x - box.x) / box.width) * box.members.length)];
  };
  const pick = (frame: Frame | undefined, gesture?: string) => {
    if (!frame || frame.row.func === ROOT) return;
    setPicked(pathOf(frame));
    view.select(frame.row.func, undefined, gesture ?? pathOf(frame));
  };
  // A double click is one step for "back", although its first half is a click.
  const zoom = (frame?: Frame) => frame && update({ zoom: pathOf(frame) }, pathOf(frame));
  const handleKey = (event: KeyboardEvent) => {
    if (event.key === "Enter") return zoom(cursor);
    if (!event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    const next = cursor ? neighbour(flame, cursor, event.key) : flame.root.children[0];
    if (!next) return;
    pick(next, "frames");
    if (next.depth <= zoomed.depth) zoom(zoomed.parent && next);
    else if (zoomed.parent && !pathOf(next).startsWith(`${pathOf(zoomed)}.`)) zoom(flame.root);
    revealFrame(scroller.current, next);
  };

  // Looked up at each drawing, since another event or zoom puts another frame under the pointer.
  const hovered = pointer && frameUnder(pointer);
  const [first, last] = rowsInSight(viewport, ROW_HEIGHT);
  // Kept from one drawing to the next, so that moving the mouse redraws only the tooltip.
  const frames = useMemo(
    () => <Frames {...{ boxes, first, last, zoomed, cursor }} />,
    [boxes, first, last, zoomed, cursor],
  );
  return (
    <>
      <Caption upward={upward} zoomed={zoomed} target={cursor} hasStartup={startup.length > 0} />
      <Notes flame={flame} />
      <div
        class="scroll flame"
        role="application"
        aria-label="Flame graph"
        ref={scroller}
        tabIndex={0}
        onKeyDown={handleKey}
        onClick={(event) => pick(frameUnder(event))}
        onDblClick={(event) => zoom(frameUnder(event))}
        onMouseLeave={() => setPointer(undefined)}
        onMouseMove={({ x, y }) => setPointer({ x, y })}
      >
        {frames}
      </div>
      {pointer && hovered && <Tooltip {...pointer} frame={hovered} upward={upward} />}
    </>
  );
}
