// The rows of a listing of machine code, and the lanes in which its branches are drawn.
import type {
  Code,
  CodeCallRow,
  Holder,
  Instruction,
  InstructionRow,
  Level,
} from "../../data/code";

export interface InstructionEntry {
  kind: "instruction";
  instruction: Instruction;
  row: InstructionRow;
  calls: CodeCallRow[];
  /** Where the selected function stands in its chain of inlined calls. */
  level?: Level;
  /** The entry that it jumps to, if that is listed. */
  target?: number;
}

export type Entry =
  | InstructionEntry
  | { kind: "call"; call: CodeCallRow; level?: Level }
  | { kind: "line"; level: Level }
  | { kind: "holder"; holder: Holder }
  | { kind: "loop"; text: string }
  | { kind: "gap" };

const sameLevel = (a?: Level, b?: Level) => a?.join() === b?.join();

function addHolder(entries: Entry[], code: Code, holder: Holder, func: number): void {
  const levelOf = ([, , , , , levels]: Instruction) => levels.find(([id]) => id === func);
  if (!holder.instructions.some(levelOf)) return;
  if (holder.func !== func || holder.missing) entries.push({ kind: "holder", holder });
  const costs = code.costsOf(holder);
  const positions = new Map<string, number>();
  const first = entries.length;
  let [isListed, skipped] = [false, false];
  let line: Level | undefined;
  for (const [index, instruction] of holder.instructions.entries()) {
    const [address, , , , afterGap, [innermost]] = instruction;
    const [row, level] = [costs[index] as InstructionRow, levelOf(instruction)];
    // An instruction that only bridges a gap goes with the one before it.
    if (innermost) isListed = level !== undefined;
    skipped ||= !isListed || afterGap > 0;
    if (!isListed) continue;
    if (skipped && entries.length > first) entries.push({ kind: "gap" });
    const loop = code.loopText(row);
    if (loop) entries.push({ kind: "loop", text: loop });
    if (innermost && (skipped || !sameLevel(innermost, line)))
      entries.push({ kind: "line", level: innermost });
    [skipped, line] = [false, innermost ?? line];
    positions.set(address, entries.length);
    const calls = code.callsOf(row);
    entries.push({ kind: "instruction", instruction, row, calls, level });
    for (const call of calls) entries.push({ kind: "call", call, level });
  }
  for (const entry of entries.slice(first))
    if (entry.kind === "instruction") entry.target = positions.get(entry.instruction[2]);
}

/** The instructions of a function, those of its inlined calls and of its inlined copies included. */
export function entriesOf(code: Code, func: number): Entry[] {
  const entries: Entry[] = [];
  for (const holder of code.holders) addHolder(entries, code, holder, func);
  return entries;
}

export interface Branch {
  /** Entries. */
  from: number;
  to: number;
  /** Negative if unknown. */
  taken: number;
  /** 0 is next to the code. */
  lane: number;
}

export const LANES = 7;

export const spanOf = ({ from, to }: Branch): [number, number] => [
  Math.min(from, to),
  Math.max(from, to) + 1,
];

/** The branches taken most are drawn, as many as fit side by side, and the short ones innermost. */
export function layOutBranches(entries: Entry[]): Branch[] {
  const all = entries.flatMap((entry, from) =>
    entry.kind === "instruction" && entry.target !== undefined && entry.row.taken !== 0
      ? [{ from, to: entry.target, taken: entry.row.taken, lane: 0 }]
      : [],
  );
  const crowding = new Uint8Array(entries.length);
  const fits = (branch: Branch) => {
    const rows = crowding.subarray(...spanOf(branch));
    if (rows.includes(LANES)) return false;
    rows.set(rows.map((count) => count + 1));
    return true;
  };
  const length = ({ from, to }: Branch) => Math.abs(from - to);
  const drawn = all.sort((a, b) => b.taken - a.taken || length(a) - length(b)).filter(fits);
  const lanes = Array.from({ length: LANES }, () => new Uint8Array(entries.length));
  for (const branch of drawn.sort((a, b) => length(a) - length(b))) {
    const free = lanes.findIndex((lane) => !lane.subarray(...spanOf(branch)).includes(1));
    branch.lane = free < 0 ? LANES : free; // one more is shared by those that found none
    lanes[free]?.fill(1, ...spanOf(branch));
  }
  return drawn;
}
