// Arithmetic against memory traffic and time: the rows of src/views/mix.h, for one scope.
import { unpack } from "./chunks";

export interface MixRow {
  func: number;
  file: number;
  /** 0 for a function. */
  line: number;
  /** A loop's vector widths and precisions. */
  kinds?: string;
  flops: number;
  time: number;
  vectorPercent: number;
  /** Null without loads and stores. */
  perByte: number | null;
  /** Both are null with too few samples. */
  gflops: number | null;
  gigabytes: number | null;
  estimated: boolean;
}

export type Mix = Record<"loops" | "functions", MixRow[]>;

export const loadMix = (scope: number) => unpack<Mix>(`mix-${scope}`);
