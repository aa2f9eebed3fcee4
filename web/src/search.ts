// Finds functions by name. The name may be copied from a report, which shortens it.
import type { Func } from "./data/head";
import { withoutArguments } from "./format";

export interface Found {
  ids: Set<number>;
  /** Why the text could not be searched for. */
  fault?: string;
}

type Test = (func: Func) => boolean;

/** Whether `name` has these words and signs in this order, whatever lies between them. */
function hasInOrder(name: string, pieces: string[]): boolean {
  let at = 0;
  return pieces.every((piece) => {
    const found = name.indexOf(piece, at);
    at = found + piece.length;
    return found >= 0;
  });
}

/** A report leaves out arguments, namespaces and the middle of a name, but adds only dots. */
function shortenedTests(text: string): Test[] {
  const pieces = text.replace(/\.\.\.|…/g, " ").match(/\w+|\S/g) ?? [];
  if (!pieces.length) return [];
  const bare = withoutArguments(text);
  const hasPieces: Test = ({ name, short }) =>
    hasInOrder(name, pieces) || hasInOrder(short, pieces);
  const hasOutline: Test = ({ name, short }) =>
    [short, name].some((it) => withoutArguments(it).includes(bare));
  return [(func) => hasPieces(func) && hasOutline(func), hasPieces];
}

/** From the strictest to the most lenient. Short names come first, or "alloc" would find every
 * function that takes a container. */
function testsFor(text: string): Test[] {
  if (/^\/.+\/$/.test(text)) {
    const pattern = new RegExp(text.slice(1, -1), "i");
    return [(func) => pattern.test(func.short), (func) => pattern.test(func.name)];
  }
  const lower = text.toLowerCase();
  const holds = (name: string) => name.toLowerCase().includes(lower);
  const literal: Test = (func) => holds(func.short);
  const whole: Test = (func) => holds(func.name);
  if (!/\.\.\.|::|[…<(]/.test(text)) return [literal, whole];
  const [close, loose = whole] = shortenedTests(text);
  return [(func) => literal(func) || whole(func) || Boolean(close?.(func)), loose];
}

/** Undefined if there is nothing to search for. /text/ is a regular expression. */
export function search(functions: Func[], typed: string): Found | undefined {
  const text = typed.trim();
  if (!text) return undefined;
  let tests: Test[];
  try {
    tests = testsFor(text);
  } catch (error) {
    const reason = (error as Error).message.replace(/^.*: /s, "");
    return { ids: new Set(), fault: `${text} is not a regular expression: ${reason}.` };
  }
  for (const test of tests) {
    const found = functions.filter(test);
    if (found.length) return { ids: new Set(found.map((func) => func.id)) };
  }
  return { ids: new Set() };
}
