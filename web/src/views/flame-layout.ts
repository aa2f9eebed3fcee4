// Where each frame of a flame graph lies, as fractions of the root's width.
import { SMALLER } from "../data/head";
import type { FrameRow } from "../data/slice";
import { size } from "../view";

export interface Frame {
  row: FrameRow;
  /** As the profile has them. */
  caller?: Frame;
  callees: Frame[];
  /** As they are drawn. A frame that is not drawn has no width. */
  parent?: Frame;
  children: Frame[];
  depth: number;
  left: number;
  width: number;
}

export interface Flame {
  root: Frame;
  /** The frames at each depth, from left to right. */
  levels: Frame[][];
}

/** Returns the root, and the start-up frames, which lie between it and `main`. */
export function linkFrames(rows: FrameRow[]): { root: Frame; startup: Frame[] } {
  const frames = rows.map(
    (row): Frame => ({ row, callees: [], children: [], depth: 0, left: 0, width: 0 }),
  );
  let next = 1;
  for (const frame of frames) {
    frame.callees = frames.slice(next, next + frame.row.children);
    next += frame.row.children;
    for (const callee of frame.callees) callee.caller = frame;
  }
  const startup: Frame[] = [];
  for (let at = frames.find((it) => it.row.isMain)?.caller; at?.caller; at = at.caller)
    startup.push(at);
  return { root: frames[0] as Frame, startup };
}

/** What the `hidden` frames call is drawn in their place. */
export function layOutFlame(root: Frame, hidden: Frame[]): Flame {
  const visible = (frame: Frame): Frame[] =>
    hidden.includes(frame) ? frame.callees.flatMap(visible) : [frame];
  const rank = ({ row }: Frame) => (row.func === SMALLER ? -1 : size(row));
  for (const frame of hidden) frame.width = 0;
  root.width = 1;
  const levels: Frame[][] = [];
  for (let level = [root]; level.length; level = level.flatMap((it) => it.children)) {
    levels.push(level);
    for (const frame of level) {
      frame.children = frame === root ? frame.callees.flatMap(visible) : frame.callees;
      frame.children.sort((a, b) => rank(b) - rank(a));
      // With negative costs, the parts can be wider than the whole.
      const parts = frame.children.reduce((sum, child) => sum + size(child.row), 0);
      const scale = frame.width / (Math.max(size(frame.row), parts) || 1);
      let left = frame.left;
      for (const child of frame.children) {
        child.parent = frame;
        child.depth = levels.length;
        child.left = left;
        child.width = size(child.row) * scale;
        left += child.width;
      }
    }
  }
  return { root, levels };
}

/** A frame's name in the URL: its functions from the root down, which other events share. */
export function pathOf(frame: Frame): string {
  const path: number[] = [];
  for (let at = frame; at.caller; at = at.caller) path.unshift(at.row.func);
  return path.join(".");
}

/** Follows as much of the path as this graph draws. */
export function frameAt(root: Frame, path: string): Frame {
  let [at, drawn]: [Frame | undefined, Frame] = [root, root];
  for (const func of path ? path.split(".") : []) {
    at = at?.callees.find((it) => it.row.func === Number(func));
    if (at?.width) drawn = at;
  }
  return drawn;
}

/** A frame as it is drawn, in pixels. Without `frame`, a run of frames too narrow to draw. */
export interface Box {
  frame?: Frame;
  x: number;
  width: number;
  /** The frames that the box stands for. */
  members: Frame[];
}

const NARROWEST = 3;

/** The boxes of one level, when `zoomed` fills a width of `pixels`. */
export function boxesOf(level: Frame[], zoomed: Frame, pixels: number): Box[] {
  const boxes: Box[] = [];
  const scale = pixels / zoomed.width;
  for (const frame of level) {
    const x = Math.max(0, (frame.left - zoomed.left) * scale);
    const width = Math.min(pixels, (frame.left + frame.width - zoomed.left) * scale) - x;
    if (width < 0.001) continue;
    const last = boxes.at(-1);
    if (width >= NARROWEST) boxes.push({ frame, x, width, members: [frame] });
    else if (last && !last.frame && x - last.x - last.width < 0.5) {
      last.width = x + width - last.x;
      last.members.push(frame);
    } else boxes.push({ x, width, members: [frame] });
  }
  return boxes.filter((box) => box.width >= 0.4);
}

/** The frame that an arrow key leads to. */
export function neighbour(flame: Flame, frame: Frame, key: string): Frame | undefined {
  const level = flame.levels[frame.depth] ?? [];
  if (key === "ArrowUp") return frame.parent;
  if (key === "ArrowDown") return frame.children[0];
  return level[level.indexOf(frame) + (key === "ArrowLeft" ? -1 : 1)];
}

/** A function's widest frame. */
export function widestFrame(flame: Flame, func: number): Frame | undefined {
  let widest: Frame | undefined;
  for (const level of flame.levels)
    for (const frame of level)
      if (frame.row.func === func && frame.width > (widest?.width ?? 0)) widest = frame;
  return widest;
}
