// Which inlined calls are unfolded. Each is named by the chain of calls that leads to it from the
// selection, which other events and threads share.
import type { CallRow, LineRow, Listing } from "../../data/slice";
import type { View } from "../../view";

const openPaths = (view: View) => view.state.unfolded.split(",").filter(Boolean);

export const pathThrough = (path: string, line: LineRow, call: CallRow) =>
  `${path}_${line.file}.${line.line}.${call.callee}`;

export const isOpen = (view: View, path: string) => openPaths(view).includes(path);

/** Folds these calls if one of them is unfolded, and else unfolds them. */
export function toggleFolds(view: View, paths: string[]): void {
  const open = openPaths(view);
  const others = open.filter((path) => !paths.includes(path));
  view.update({ unfolded: (others.length < open.length ? others : [...open, ...paths]).join() });
}

/** The files of a listing, and of all that is unfolded in it. */
export function filesOf(view: View, listing: Listing, path: string): number[] {
  const hasOpenCalls = view.state.unfolded.includes(`${path}_`);
  return listing.lines.flatMap((line) => [
    line.file,
    ...(hasOpenCalls ? view.slice.callsOf(line) : []).flatMap((call) => {
      const inner = pathThrough(path, line, call);
      const copy = isOpen(view, inner) && view.slice.unfold(call);
      return copy ? filesOf(view, copy, inner) : [];
    }),
  ]);
}
