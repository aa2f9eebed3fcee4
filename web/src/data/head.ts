// What was profiled, and the names behind the numbers in the tables.
import { unpack } from "./chunks";

export interface ProfileInfo {
  path: string;
  /** A key may repeat. */
  facts: [key: string, value: string][];
}

export const factOf = ({ facts }: ProfileInfo, key: string) =>
  facts.find((fact) => fact[0] === key)?.[1];

export interface EventInfo {
  name: string;
  plain: string;
  unit: "count" | "ns" | "bytes";
  /** Of an event that is derived from others; else empty. */
  formula: string;
  accuracy: "exact" | "sampled" | "estimated";
}

/** A part of the profile: all of it, a process or rank, a thread or a dump. */
export interface Scope {
  group: string;
  label: string;
}

export interface Func {
  id: number;
  name: string;
  short: string;
  file: number;
  object: string;
  line: number;
  inlined: boolean;
  mine: boolean;
}

export interface Head {
  version: string;
  /** The profile, followed in a comparison by the old one. */
  profiles: [ProfileInfo, ProfileInfo?];
  warnings: string[];
  events: EventInfo[];
  firstEvent: number;
  scopes: Scope[];
  paths: string[];
  /** The entries of `paths` whose text is embedded. */
  sources: number[];
  /** By id, with holes where a function is in no row. */
  functions: Func[];
  /** The words for a function's `cause`, and the sentences for a listing's `lack`. */
  causes: string[];
  lacks: string[];
  lackOfCost: number;
  /** There is both the user's code and other code. */
  hasLibraries: boolean;
  /** It opens with library code charged to the user's, as `arcprof diff` has it. */
  opensOnMine: boolean;
  /** `arcprof growth` wrote it, and the profiles are those of the two largest sizes. */
  hasGrowth: boolean;
  hasCode: boolean;
  /** There are counts of operations and bytes, and time. */
  hasMix: boolean;
  hasData: boolean;
  hasSharing: boolean;
  withSource: boolean;
}

/** Entries of `functions` that stand for no function: `enum tree_row_kind` in src/views/tree.h. */
export const NONE = 0;
export const ROOT = 1;
export const SMALLER = 2;
const OUTSIDE = 4;
export const isRealFunction = (id: number) => id > OUTSIDE;

type RawFunc = [number, string, string, number, number, number, boolean, boolean];

export async function loadHead(): Promise<Head> {
  const raw = await unpack<Omit<Head, "functions"> & { functions: RawFunc[] }>("head");
  const none: RawFunc = [NONE, "", "", 0, 0, 0, false, false];
  const functions: Func[] = [];
  for (const [id, name, short, file, object, line, inlined, mine] of [none, ...raw.functions]) {
    const path = raw.paths[object] ?? "";
    functions[id] = { id, name, short: short || name, file, object: path, line, inlined, mine };
  }
  return { ...raw, functions };
}

export interface Source {
  /** From line 1 on; null where a line was left out. */
  lines: (string | null)[];
  /** The file is newer than the profile. */
  stale: boolean;
}

export const loadSource = (file: number) => unpack<Source>(`source-${file}`);
