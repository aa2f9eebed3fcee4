// Small pieces that several views share.
import type { ComponentChildren } from "preact";
import type { Func } from "./data/head";
import { isRealFunction } from "./data/head";
import { splitName } from "./format";
import { useView } from "./view";

/** A name that keeps its telling part when it is squeezed. */
export function Squeezable({ name, bare }: { name: string; bare?: boolean }) {
  const [qualifier, leaf, tail] = splitName(name);
  return (
    <>
      {qualifier && !bare && <span class="qualifier">{qualifier}</span>}
      <span class="leaf">{leaf}</span>
      {tail && <span class="tail">{tail}</span>}
    </>
  );
}

/** A function's short name, marked with whose code it is. */
export function Name({ func, place }: { func: Func; place?: string }) {
  const isMine = !useView().head.hasLibraries || func.mine;
  const kind = !isRealFunction(func.id) ? "summed" : isMine ? "mine" : "library";
  return (
    <span class={`name ${kind}`} title={func.name}>
      <Squeezable name={func.short} />
      {func.inlined && <small>inlined</small>}
      {place && !func.name.startsWith(place) && <small class="place">{place}</small>}
    </span>
  );
}

export function FunctionLink({ id }: { id: number }) {
  const view = useView();
  return (
    <button type="button" class="link" onClick={() => view.select(id)}>
      <Name func={view.func(id)} />
    </button>
  );
}

export function Note({ children, warn }: { children: ComponentChildren; warn?: boolean }) {
  return <p class={warn ? "note warn" : "note"}>{children}</p>;
}

interface ToggleProps {
  on: boolean;
  set(on: boolean): void;
  title: string;
  children: ComponentChildren;
}

export function Toggle({ on, set, title, children }: ToggleProps) {
  return (
    <label class="toggle" title={title}>
      <input type="checkbox" checked={on} onChange={() => set(!on)} />
      {children}
    </label>
  );
}

export function Legend() {
  const { head, slice } = useView();
  const keys = slice.total.old
    ? { worse: "dearer", better: "cheaper", neutral: "same" }
    : head.hasLibraries && !slice.charged
      ? { mine: "my code", library: "libraries" }
      : {};
  return (
    <span class="legend">
      {Object.entries(keys).map(([colour, meaning]) => (
        <span key={colour}>
          <i style={{ background: `var(--${colour})` }} />
          {meaning}
        </span>
      ))}
    </span>
  );
}
