// The machine code of the costliest functions, and its costs in one event and scope.
import { unpack } from "./chunks";
import type { Row, Table } from "./columns";
import { groupBy, rowsOf } from "./columns";

export type Level = [func: number, file: number, line: number];

export type Instruction = [
  address: string,
  text: string,
  /** Of a jump; else empty. */
  target: string,
  isConditional: number,
  /** The instruction before it is not listed. */
  afterGap: number,
  /** From the innermost inlined function outward; none if it only bridges a gap. */
  levels: Level[],
];

/** A function with code of its own. */
export interface Holder {
  func: number;
  /** The number of its first instruction. */
  first: number;
  /** A sentence that says why the instructions have no text. */
  missing: string | null;
  instructions: Instruction[];
}

const INSTRUCTION_KEYS = ["executed", "taken", "takenPercent", "loop"] as const;

/** `executed` and `taken` are a jump's, and negative if unknown. */
export type InstructionRow = Row<(typeof INSTRUCTION_KEYS)[number]>;
export type CodeCallRow = Row<"instruction" | "callee">;

export interface Code {
  /** The costliest first. */
  holders: Holder[];
  costsOf(holder: Holder): InstructionRow[];
  callsOf(instruction: InstructionRow): CodeCallRow[];
  /** How often the loop ran whose head this is, if it is one. */
  loopText(instruction: InstructionRow): string | undefined;
}

type Costs = Record<"instructions" | "calls", Table> & { loopTexts: string[] };

let holders: Promise<{ functions: Holder[] }> | undefined;

/** `view` is "SCOPE-EVENT". */
export async function loadCode(view: string): Promise<Code> {
  holders ??= unpack("code");
  const costs = await unpack<Costs>(`code-${view}`);
  const calls = groupBy(rowsOf(costs.calls, ["instruction", "callee"]), (row) => row.instruction);
  return {
    holders: (await holders).functions,
    costsOf: ({ first, instructions }) =>
      rowsOf(costs.instructions, INSTRUCTION_KEYS, first, instructions.length),
    callsOf: (instruction) => calls.get(instruction.index) ?? [],
    loopText: (instruction) => costs.loopTexts[instruction.loop - 1],
  };
}
