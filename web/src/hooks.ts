import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

export interface Viewport {
  top: number;
  width: number;
  height: number;
}

/** The part of a scrolling element that is in sight, so that only that part need be drawn. */
export function useViewport(ref: RefObject<HTMLElement>): Viewport {
  const [viewport, setViewport] = useState({ top: 0, width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () =>
      setViewport({
        top: element.scrollTop,
        width: element.clientWidth,
        height: element.clientHeight,
      });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, [ref]);
  return viewport;
}

/** The first row in sight and the one after the last, with a margin for scrolling. */
export function rowsInSight(viewport: Viewport, rowHeight: number): [number, number] {
  const first = Math.floor(viewport.top / rowHeight);
  return [Math.max(0, first - 4), first + Math.ceil(viewport.height / rowHeight) + 4];
}

/** Scrolls just enough to show the span from `top` to `bottom`. */
export function reveal(element: HTMLElement | null, top: number, bottom: number): void {
  if (!element) return;
  element.scrollTop = Math.min(top, Math.max(element.scrollTop, bottom - element.clientHeight));
}

/** Brings a child to the middle of its scrolling parent, unless it is in sight already. */
export function centre(parent: HTMLElement | null, child: Element | null | undefined): void {
  if (!parent || !child) return;
  const [outer, inner] = [parent.getBoundingClientRect(), child.getBoundingClientRect()];
  if (inner.top < outer.top + 2 * inner.height || inner.bottom > outer.bottom - 3 * inner.height)
    parent.scrollTop += inner.top - outer.top - outer.height / 2.5;
}

/** What `load(key)` gives; undefined until then. */
export function useLoaded<Key, T>(load: (key: Key) => Promise<T>, key: Key) {
  const [loaded, setLoaded] = useState<{ key: Key; value: T }>();
  useEffect(() => {
    let wanted = true;
    load(key).then((value) => wanted && setLoaded({ key, value }));
    return () => {
      wanted = false;
    };
  }, [load, key]);
  return loaded?.key === key ? loaded : undefined;
}
