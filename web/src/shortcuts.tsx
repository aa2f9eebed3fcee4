// The keys that work everywhere, and the help that lists them.
import { useLayoutEffect } from "preact/hooks";
import { MEANINGS } from "./costs";
import type { Head } from "./data/head";
import { switchTheme } from "./memory";
import { tabsOf } from "./panes";
import type { View } from "./view";
import { toggleMine, useView } from "./view";

export function showHelp(): void {
  document.querySelector("dialog")?.showModal();
}

const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();

function nextEvent({ head, event, update }: View): void {
  update({ event: head.events[(head.events.indexOf(event) + 1) % head.events.length]?.name });
}

function showTab({ head, state, update }: View, key: string): void {
  const tab = tabsOf(head)[Number(key) - 1];
  if (!tab) return;
  const zoom = tab.pane === "overview" && tab.id !== (state.overview || "down") ? "" : state.zoom;
  update({ [tab.pane]: tab.id, zoom, full: state.full && tab.pane });
  requestAnimationFrame(() => focus(`.${tab.pane} [tabindex="0"]`));
}

function undoOneThing({ state, update }: View): void {
  update(state.search ? { search: "" } : state.zoom ? { zoom: "" } : { full: "" });
}

type Shortcut = [keys: string[], meaning: string, act: (view: View, key: string) => void];

const shortcutsOf = (head: Head, tabs = tabsOf(head)): Shortcut[] => [
  [["/"], "Search; /text/ is a regular expression", () => focus("#search")],
  [["f"], "Go to the function table", () => focus(".functions [tabindex]")],
  [tabs.map((_, index) => `${index + 1}`), tabs.map((tab) => tab.label).join(", "), showTab],
  [["e"], "Next event", nextEvent],
  [["m"], "My code only", toggleMine],
  [["c"], "Counts or percentages", ({ state, update }) => update({ counts: !state.counts })],
  [["a"], "Machine code", ({ state, update }) => update({ code: !state.code, detail: "source" })],
  [["[", "]"], "Back, forward", (_, key) => history.go(key === "[" ? -1 : 1)],
  [["t"], "Light or dark", switchTheme],
  [["Escape"], "Clear the search, then the zoom", undoOneThing],
  [["?"], "This help", showHelp],
];

/** Keys that each view handles for itself. */
const VIEW_KEYS: [keys: string[], meaning: string][] = [
  [["↑", "↓", "←", "→"], "Move in the table, the flame graph or the source"],
  [["Enter"], "Zoom in on a frame, or unfold a line's inlined calls"],
];

const TERMS = {
  Self: MEANINGS.self,
  Total: `${MEANINGS.total}. Recursion counts once`,
  "~": "An estimate: the profile does not hold enough to settle the figure",
  inlined: "The compiler copied this function into its callers, so there are no calls to count",
  "(smaller)": "The sum of what was too small to be kept in this file",
};

function handleKey(view: View, event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  if (event.altKey && /^\w/.test(event.key)) return; // some keyboards need Alt for brackets
  const target = event.target as HTMLElement;
  if (target.matches("#search") && (event.key === "Enter" || event.key === "ArrowDown")) {
    document.querySelector<HTMLElement>(".functions tbody tr[data-func]")?.click();
    focus(".functions [tabindex]");
  }
  if (target.matches("#search") && event.key !== "Escape") return;
  const shortcut = shortcutsOf(view.head).find(([keys]) => keys.includes(event.key));
  if (!shortcut) return;
  event.preventDefault();
  if (target.matches("#search")) target.blur();
  shortcut[2](view, event.key);
}

export function Shortcuts() {
  const view = useView();
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => handleKey(view, event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, [view]);
  return (
    <dialog aria-label="Help">
      <form method="dialog" class="bar">
        <h2>Reading this page</h2>
        <button type="submit">Close</button>
      </form>
      <p>
        Click a function anywhere, and every view follows. The address keeps what you see, so back,
        forward and a copied link all work.
      </p>
      <dl>
        {Object.entries(TERMS).map(([term, meaning]) => [
          <dt key={term}>{term}</dt>,
          <dd key={meaning}>{meaning}.</dd>,
        ])}
      </dl>
      <h2>Keys</h2>
      <dl>
        {[...shortcutsOf(view.head), ...VIEW_KEYS].map(([keys, meaning]) => [
          <dt key={keys[0]}>
            {keys.map((key) => (
              <kbd key={key}>{key}</kbd>
            ))}
          </dt>,
          <dd key={meaning}>{meaning}</dd>,
        ])}
      </dl>
      <p class="faint">Written by arcprof {view.head.version}.</p>
    </dialog>
  );
}
