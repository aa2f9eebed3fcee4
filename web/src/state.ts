// Everything that decides what is shown. It lives in the URL's fragment, so that back, forward and
// a copied link all work.
import { useCallback, useEffect, useRef, useState } from "preact/hooks";

const DEFAULTS = {
  event: "",
  scope: 0,
  /** "true" or "false", once the user has chosen. */
  mine: "",
  counts: false,
  overview: "",
  detail: "",
  /** The pane that has the whole window, if any. */
  full: "",
  /** The selection; -1 stands for the costliest place. */
  fn: -1,
  file: 0,
  line: 0,
  /** The functions from the flame graph's root down to the frame that fills it. */
  zoom: "",
  /** The flame graph shows the frames that lead to `main`. */
  startup: false,
  /** The size of the call graph, and whether it is scaled to fit. */
  nodes: 1,
  fit: false,
  search: "",
  sort: "self",
  reversed: false,
  /** The inlined calls that are unfolded, separated by commas. */
  unfolded: "",
  code: false,
};

export type State = typeof DEFAULTS;

/** Changes the state. Changes in a row that name one `gesture`, such as the letters of a search, are
 * one step for "back". */
export type Update = (change: Partial<State>, gesture?: string) => void;

function parse(fragment: string): State {
  const given = new URLSearchParams(fragment.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, usual]) => {
    const text = given.get(key);
    if (text === null) return [key, usual];
    if (typeof usual === "number") return [key, /^\d+$/.test(text) ? Number(text) : usual];
    return [key, typeof usual === "boolean" ? text === "true" : text];
  });
  return Object.fromEntries(entries);
}

function print(state: State): string {
  const changed = Object.entries(state).filter(([key, it]) => it !== DEFAULTS[key as keyof State]);
  return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
}

export function useUrlState(): [State, Update] {
  const [state, setState] = useState(() => parse(location.hash));
  const latest = useRef(state);
  const lastGesture = useRef<string>();
  useEffect(() => {
    const follow = () => {
      latest.current = parse(location.hash);
      lastGesture.current = undefined;
      setState(latest.current);
    };
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  const update = useCallback<Update>((change, gesture) => {
    const continues = gesture !== undefined && gesture === lastGesture.current;
    if (!continues) lastGesture.current = undefined;
    const next = { ...latest.current, ...change };
    if (print(next) === print(latest.current)) return;
    latest.current = next;
    lastGesture.current = gesture;
    setState(next);
    try {
      history[continues ? "replaceState" : "pushState"](null, "", print(next));
    } catch {
      // A sandboxed frame has no history, and Safari limits its rate; the view works without it.
    }
  }, []);
  return [state, update];
}
