// What the browser keeps for the page outside its address, and so outside "back" and "forward":
// the theme, and how far each view was scrolled before a reload.
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** A sandboxed frame has no storage, and the page works without it. */
function ifAllowed<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

const THEME = "arcprof-theme";
const SCROLL = "arcprof-scroll";

export function switchTheme(): void {
  const { dataset } = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = (dataset.theme ? dataset.theme === "dark" : systemIsDark) ? "light" : "dark";
  dataset.theme = theme;
  ifAllowed(() => localStorage.setItem(THEME, theme));
}

interface Scrolled {
  address: string;
  /** By the view's label. */
  offsets: Record<string, [left: number, top: number]>;
}

let beforeReload: Scrolled | undefined;

function keepScroll(): void {
  const views = [...document.querySelectorAll(".scroll")];
  const offsets = views.map((it) => [it.getAttribute("aria-label"), [it.scrollLeft, it.scrollTop]]);
  const scrolled: Scrolled = { address: location.href, offsets: Object.fromEntries(offsets) };
  ifAllowed(() => sessionStorage.setItem(SCROLL, JSON.stringify(scrolled)));
}

export function restoreMemory(): void {
  document.documentElement.dataset.theme = ifAllowed(() => localStorage.getItem(THEME)) ?? "";
  const [arrival] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (arrival?.type === "reload")
    beforeReload = ifAllowed(() => JSON.parse(sessionStorage.getItem(SCROLL) ?? ""));
  addEventListener("pagehide", keepScroll);
}

/** Calls `scroll` when one of `causes` changes, once the view is `ready`: drawn at its full size.
 * After a reload, the view first goes back to where it was instead. */
export function useScroll(
  ref: RefObject<HTMLElement>,
  ready: boolean,
  scroll: (view: HTMLElement) => void,
  causes: unknown[],
): void {
  useLayoutEffect(() => {
    const view = ref.current;
    if (!view || !ready) return;
    const label = view.getAttribute("aria-label") ?? "";
    const offset = beforeReload?.address === location.href && beforeReload.offsets[label];
    delete beforeReload?.offsets[label];
    if (offset) view.scrollTo(...offset);
    else scroll(view);
  }, [ref, ready, ...causes]);
}
