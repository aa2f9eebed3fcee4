// How costs grow with the size of the input. The keys are those of `arcprof growth --format json`.
import { unpack } from "./chunks";

export interface Series {
  /** By size. */
  costs: number[];
  exponent: number | null;
  /** The fit's cost at the largest size. */
  fitted_cost: number | null;
  fit: "good" | "poor" | "untested" | "none";
  estimated: boolean;
}

export interface GrowthRow extends Series {
  func: number;
  file: number;
  line: number;
  cause: string | null;
  leads: boolean;
  overtakes_at: number | null;
}

export interface Growth {
  event: string;
  sizes: number[];
  total: Series;
  functions: GrowthRow[];
  left_out: number;
  warnings: string[];
}

export const loadGrowth = () => unpack<Growth>("growth");
