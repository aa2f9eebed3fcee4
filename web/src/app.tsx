// Loads the figures that the state asks for, and hands them to the views.
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { EventInfo, Func, Head } from "./data/head";
import { factOf, isRealFunction, NONE } from "./data/head";
import type { Slice } from "./data/slice";
import { loadSlice } from "./data/slice";
import { Header } from "./header";
import { Panes } from "./panes";
import { search } from "./search";
import { Shortcuts } from "./shortcuts";
import type { State } from "./state";
import { useUrlState } from "./state";
import type { Selection, View } from "./view";
import { size, ViewContext } from "./view";

export function Damaged({ error }: { error: unknown }) {
  return (
    <p class="note warn" role="alert">
      This page cannot be shown ({String(error)}). If the file was cut short, write it again with
      arcprof view. It needs a browser from 2024 or later.
    </p>
  );
}

/** Where to look first: the costliest line, or else the function at the top of the table. */
function startingPoint({ hot, functions, explanations, total }: Slice): Selection {
  if (hot && functions.has(hot.func)) return hot;
  const [top = NONE] = functions.keys();
  const func = explanations?.[0]?.func ?? (size(total) && isRealFunction(top) ? top : NONE);
  return { func, file: 0, line: 0 };
}

const wantsMine = (head: Head, { mine }: State) =>
  head.hasLibraries && (mine ? mine === "true" : head.opensOnMine);

/** The last slice stays on screen until the next is ready. */
function useSlice(head: Head, state: State) {
  const named = head.events.findIndex((it) => it.name === state.event);
  const event = named < 0 ? head.firstEvent : named;
  const scope = state.scope < head.scopes.length ? state.scope : 0;
  const mine = wantsMine(head, state);
  const [loaded, setLoaded] = useState<Pick<View, "slice" | "event" | "scope">>();
  const [error, setError] = useState<unknown>();
  useLayoutEffect(() => {
    let wanted = true;
    loadSlice(scope, event, mine).then((slice) => {
      if (wanted) setLoaded({ slice, event: head.events[event] as EventInfo, scope });
    }, setError);
    return () => {
      wanted = false;
    };
  }, [head, scope, event, mine]);
  return { loaded, error };
}

export function App({ head }: { head: Head }) {
  const [state, update] = useUrlState();
  const { loaded, error } = useSlice(head, state);
  const found = useMemo(() => search(head.functions, state.search), [head, state.search]);
  useEffect(() => {
    const [profile] = head.profiles;
    document.title = `${factOf(profile, "command") ?? profile.path} – arcprof`;
  }, [head]);

  if (error) return <Damaged error={error} />;
  if (!loaded) return null;
  const { slice } = loaded;
  const view: View = {
    ...loaded,
    head,
    state,
    update,
    selection: head.functions[state.fn] ? { ...state, func: state.fn } : startingPoint(slice),
    wantsMine: wantsMine(head, state),
    found,
    base: (slice.sides[1] ?? slice.sides[0]).whole,
    func: (id) => head.functions[id] as Func,
    select: (fn, place, gesture) =>
      update({ fn, file: place?.file ?? 0, line: place?.line ?? 0 }, gesture),
  };
  return (
    <ViewContext.Provider value={view}>
      <Header />
      <Panes />
      <Shortcuts />
    </ViewContext.Provider>
  );
}
