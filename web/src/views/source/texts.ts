// The text of source files, which is unpacked on first need and kept.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Source } from "../../data/head";
import { loadSource } from "../../data/head";
import { useView } from "../../view";

/** Undefined for a file whose chunk is damaged. */
const unpacked = new Map<number, Source | undefined>();

export const sourceOf = (file: number) => unpacked.get(file);

/** Unpacks those of the files that the page has, and tells whether that is done. */
export function useSources(files: number[]): boolean {
  const { sources } = useView().head;
  const [, redraw] = useState({});
  const awaited = [...new Set(files)].filter((it) => !unpacked.has(it) && sources.includes(it));
  useLayoutEffect(() => {
    const load = async (file: number) =>
      unpacked.set(file, await loadSource(file).catch(() => undefined));
    if (awaited.length) Promise.all(awaited.map(load)).then(() => redraw({}));
  }, [awaited.join()]);
  return !awaited.length;
}
