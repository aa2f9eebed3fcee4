// Loads the figures that the state asks for, and hands them to the views.
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { EventInfo, Func, Head, Slice } from "./data";
import { isRealFunction, loadSlice, PRUNED } from "./data";
import { Header } from "./header";
import { Panes } from "./panes";
import { search } from "./search";
import { Shortcuts } from "./shortcuts";
import type { State } from "./state";
import { useUrlState } from "./state";
import type { Measure, Start, View } from "./view";
import { byImportance, shown, ViewContext } from "./view";

export function Damaged({ error }: { error: unknown }) {
  return (
    <p class="note warn" role="alert">
      This page cannot be shown ({String(error)}). If the file was cut short, write it again with
      arcprof view. It needs a browser from 2024 or later.
    </p>
  );
}

/** Where to look first: the costliest line, or in a comparison the most changed function. */
function startingPoint(head: Head, slice: Slice): Start {
  if (slice.hot && !slice.whole.old) return slice.hot;
  const rows = [...slice.functions.values()].filter((row) => isRealFunction(row.func));
  const top = (measure: Measure) => rows.sort(byImportance(measure))[0];
  const [mine, any] = [head.hasLibraries ? top("mine") : undefined, top("self")];
  const isMine = mine && any && Math.abs(shown(mine, "mine")) * 2 > Math.abs(shown(any, "self"));
  return { func: (isMine ? mine : any)?.func ?? PRUNED, file: 0, line: 0, mine: Boolean(isMine) };
}

/** The last slice stays on screen until the next is ready. */
function useSlice(head: Head, state: State) {
  const event = Math.max(
    head.events.findIndex((it) => it.name === state.event),
    0,
  );
  const scope = state.scope < head.scopes.length ? state.scope : 0;
  const [loaded, setLoaded] = useState<{ slice: Slice; event: EventInfo; start: Start }>();
  const [error, setError] = useState<unknown>();
  useLayoutEffect(() => {
    let wanted = true;
    loadSlice(scope, event).then((slice) => {
      if (wanted)
        setLoaded({
          slice,
          event: head.events[event] as EventInfo,
          start: startingPoint(head, slice),
        });
    }, setError);
    return () => {
      wanted = false;
    };
  }, [head, scope, event]);
  return { loaded, error };
}

export function App({ head }: { head: Head }) {
  const [state, update] = useUrlState();
  const { loaded, error } = useSlice(head, state);
  const found = useMemo(() => search(head.functions, state.search), [head, state.search]);
  useEffect(() => {
    const [profile] = head.profiles;
    document.title = `${profile?.facts.command ?? profile?.path} – arcprof`;
  }, [head]);

  if (error) return <Damaged error={error} />;
  if (!loaded) return null;
  const { slice, event, start } = loaded;
  const mineOnly = state.mine && head.hasLibraries;
  const view: View = {
    head,
    slice,
    event,
    state,
    update,
    selection: head.functions[state.fn] ? { ...state, func: state.fn } : start,
    mineOnly,
    selfMeasure: mineOnly ? "mine" : "self",
    found,
    base: (slice.whole.old ?? slice.whole.now).total,
    func: (id) => head.functions[id] as Func,
    select: (fn, place, gesture) =>
      update({ fn, file: place?.file ?? 0, line: place?.line ?? 0 }, gesture),
  };
  return (
    <ViewContext.Provider value={view}>
      <Header start={start} />
      <Panes />
      <Shortcuts />
    </ViewContext.Provider>
  );
}
