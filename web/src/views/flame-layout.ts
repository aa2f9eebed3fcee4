// Where each frame of a flame graph lies, as fractions of the root's width.
import type { FrameRow } from "../data";
import { PRUNED } from "../data";
import { size } from "../view";

export interface Frame {
  row: FrameRow;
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

export function layOutFlame(rows: FrameRow[]): Flame {
  const frames: Frame[] = [];
  for (const row of rows) {
    const parent = frames[row.parent];
    const frame = {
      row,
      parent,
      children: [],
      depth: (parent?.depth ?? -1) + 1,
      left: 0,
      width: 1,
    };
    parent?.children.push(frame);
    frames.push(frame);
  }
  const rank = ({ row }: Frame) => (row.func === PRUNED ? -1 : size(row));
  const levels: Frame[][] = [];
  for (let level = frames.slice(0, 1); level.length; level = level.flatMap((it) => it.children)) {
    levels.push(level);
    for (const frame of level) {
      frame.children.sort((a, b) => rank(b) - rank(a));
      // With negative costs, the parts can be larger than the whole.
      const parts = frame.children.reduce((sum, child) => sum + size(child.row), 0);
      const scale = frame.width / (Math.max(size(frame.row), parts) || 1);
      let left = frame.left;
      for (const child of frame.children) {
        child.left = left;
        child.width = size(child.row) * scale;
        left += child.width;
      }
    }
  }
  return { root: frames[0] as Frame, levels };
}

/** A frame's name in the URL: its functions from the root down, which other events share. */
export function pathOf(frame: Frame): string {
  const path: number[] = [];
  for (let at = frame; at.parent; at = at.parent) path.unshift(at.row.func);
  return path.join(".");
}

/** Follows as much of the path as this graph has. */
export function frameAt(root: Frame, path: string): Frame {
  let frame = root;
  for (const func of path ? path.split(".") : []) {
    const child = frame.children.find((it) => it.row.func === Number(func));
    if (!child?.width) break;
    frame = child;
  }
  return frame;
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
