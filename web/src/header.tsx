// What was profiled, its totals and warnings, where to start, and the choices that act on all views.
import type { ProfileInfo } from "./data";
import { isRealFunction } from "./data";
import { amount, baseName, duration, growth, percent, plural } from "./format";
import { switchTheme } from "./memory";
import { showHelp } from "./shortcuts";
import type { Start } from "./view";
import { shown, useView } from "./view";
import { costText, MEANINGS, Toggle, trend } from "./widgets";

const FACTS: Record<string, (value: string) => string> = {
  wall_ns: (value) => `${duration(Number(value))} wall`,
  threads: (value) => (Number(value) > 1 ? plural(Number(value), "thread") : ""),
  processes: (value) => (Number(value) > 1 ? `${value} processes` : ""),
  exit: (value) => (value === "0" ? "" : /^\d/.test(value) ? `exit ${value}` : value),
  date: (value) =>
    new Date(Number(value) * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
};

function describe({ facts }: ProfileInfo): string[] {
  return Object.entries(FACTS).map(([key, write]) => (facts[key] ? write(facts[key]) : ""));
}

function Title() {
  const { head, slice, event } = useView();
  const [profile, old] = head.profiles as [ProfileInfo, ProfileInfo?];
  const { now, old: before } = slice.whole;
  const command = profile.facts.command ?? baseName(profile.path);
  const facts = old
    ? [`${old.path} → ${profile.path}`]
    : [...describe(profile), profile.facts.command ? baseName(profile.path) : ""];
  const allFacts = Object.entries(profile.facts).map(([key, value]) => `${key}: ${value}`);
  return (
    <div class="title">
      <h1 title={command}>{command}</h1>
      <span id="total">
        <b>
          {before && `${amount(before.total, event)} → `}
          {amount(now.total, event)}
        </b>{" "}
        {event.description || event.name}{" "}
        {before && <b class={trend(slice.whole, "total")}>{growth(before.total, now.total)}</b>}
        {event.accuracy !== "exact" && (
          <span class="badge">
            {event.period ? plural(Math.round(now.total / event.period), "sample") : event.accuracy}
          </span>
        )}
      </span>
      <span class="facts" title={allFacts.join("\n")}>
        {facts.filter(Boolean).join(" · ")}
      </span>
    </div>
  );
}

function StartHere({ start }: { start: Start }) {
  const view = useView();
  const { hot, whole } = view.slice;
  const row = view.slice.functions.get(start.func);
  if (!row || !isRealFunction(start.func)) return <span class="start" />;
  const measure = start.mine ? "mine" : "self";
  if (whole.old && !shown(row, measure))
    return <span class="start">No function's own cost has changed.</span>;
  const file = baseName(view.head.paths[start.file] ?? "");
  const place = `${start.line ? `at ${file}:${start.line} ` : ""}in ${view.func(start.func).short}`;
  const cost =
    whole.old || !hot
      ? costText(view, row, measure, false)
      : `${hot.estimated ? "~" : ""}${percent(hot.cost, view.base)}`;
  return (
    <button
      type="button"
      class="start link"
      title={MEANINGS[measure]}
      onClick={() => view.update({ fn: -1, file: 0, line: 0, detail: "" })}
    >
      <b>
        {whole.old ? "Changed most" : "Costliest"}
        {start.mine && " in my code"}:
      </b>{" "}
      {cost} {place}
    </button>
  );
}

function EventChoice() {
  const { head, event, update } = useView();
  if (head.events.length < 2) return null;
  return (
    <select
      aria-label="Event"
      value={event.name}
      onChange={(change) => update({ event: change.currentTarget.value })}
    >
      {head.events.map(({ name, description }) => (
        <option key={name} value={name}>
          {description ? `${name}: ${description}` : name}
        </option>
      ))}
    </select>
  );
}

function ScopeChoice() {
  const { head, state, update } = useView();
  if (head.scopes.length < 2) return null;
  const options = (group: string) =>
    [...head.scopes.entries()]
      .filter(([, scope]) => scope.group === group)
      .map(([index, scope]) => (
        <option key={index} value={index}>
          {scope.label}
        </option>
      ));
  const groups = new Set(head.scopes.slice(1).map((scope) => scope.group));
  return (
    <select
      aria-label="Thread, process or rank"
      value={state.scope}
      onChange={(change) => update({ scope: Number(change.currentTarget.value) })}
    >
      {options("")}
      {[...groups].map((group) => (
        <optgroup key={group} label={group}>
          {options(group)}
        </optgroup>
      ))}
    </select>
  );
}

function Warnings() {
  const { warnings } = useView().head;
  if (!warnings.length) return null;
  return (
    <ul class="warnings" aria-label="Warnings">
      {warnings.map((warning) => (
        <li key={warning}>{warning}</li>
      ))}
    </ul>
  );
}

export function Header({ start }: { start: Start }) {
  const { head, state, update } = useView();
  return (
    <header>
      <div class="bar">
        <Title />
        <button type="button" title="Light or dark (t)" onClick={switchTheme}>
          ◐
        </button>
        <button type="button" title="What things mean, and the keys (?)" onClick={showHelp}>
          Help
        </button>
      </div>
      <div class="bar choices">
        <input
          id="search"
          type="search"
          placeholder="Search functions  ( / )"
          aria-label="Search functions"
          autocomplete="off"
          value={state.search}
          onInput={(input) => update({ search: input.currentTarget.value }, "typing")}
          onBlur={() => update({})}
        />
        <EventChoice />
        <ScopeChoice />
        {head.hasLibraries && (
          <Toggle
            on={state.mine}
            set={(mine) => update({ mine, zoom: "" })}
            title="Hide libraries, and charge their cost to the code that called them (m)"
          >
            My code only
          </Toggle>
        )}
        <Toggle
          on={state.counts}
          set={(counts) => update({ counts })}
          title="Show counts instead of percentages (c)"
        >
          Counts
        </Toggle>
        <StartHere start={start} />
      </div>
      <Warnings />
    </header>
  );
}
