// Orange stands against blue throughout, since every common kind of colour blindness keeps the two
// apart. The style sheet holds the colours themselves; this says how much of which.
import type { Costed } from "./data/columns";
import type { Func } from "./data/head";
import { isRealFunction } from "./data/head";

const mix = (colour: string, amount: number, into: string) =>
  `color-mix(in srgb, var(--${colour}) ${Math.round(amount * 100)}%, ${into})`;

/** A background for a cost that is `share` of the largest in sight. Small ones stay visible. */
export function heat(share: number, compared: boolean): string {
  const colour = !compared ? "hot" : share > 0 ? "worse" : "better";
  return mix(colour, Math.sqrt(Math.min(1, Math.abs(share))), "transparent");
}

/** The fill of a function's box: whose code it is, or in a comparison how its total changed. */
export function fill(func: Func, row: Costed, hasLibraries: boolean): string {
  if (row.old) {
    const change = row.shown.total;
    const share = Math.abs(change) / Math.max(Math.abs(row.now.total), Math.abs(row.old.total), 1);
    const amount = share < 0.001 ? 0 : Math.min(1, 0.2 + 1.2 * Math.sqrt(share));
    return mix(change > 0 ? "worse" : "better", amount, "var(--neutral)");
  }
  if (!isRealFunction(func.id)) return "var(--neutral)";
  const variety = ((func.id * 37) % 11) / 10; // so that neighbours differ
  const colour = func.mine || !hasLibraries ? "mine" : "library";
  return mix(colour, (func.inlined ? 0.4 : 0.75) + 0.25 * variety, "var(--paper)");
}
