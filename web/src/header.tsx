// What was profiled, its totals and warnings, where to start, and the choices that act on all views.
import { costText, fromTo, MEANINGS, meaningOf, rateText, trend } from "./costs";
import type { ProfileInfo } from "./data/head";
import { factOf } from "./data/head";
import { amount, baseName, duration, percent, plural } from "./format";
import { switchTheme } from "./memory";
import { causeText } from "./selection";
import { showHelp } from "./shortcuts";
import { size, toggleMine, useView } from "./view";
import { Toggle } from "./widgets";

const FACTS: Record<string, (value: string) => string> = {
  wall_ns: (value) => `${duration(Number(value))} wall`,
  threads: (value) => (Number(value) > 1 ? plural(Number(value), "thread") : ""),
  processes: (value) => (Number(value) > 1 ? `${value} processes` : ""),
  exit: (value) => (value === "0" ? "" : /^\d/.test(value) ? `exit ${value}` : value),
  date: (value) =>
    new Date(Number(value) * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
};

function describe(profile: ProfileInfo): string[] {
  return Object.entries(FACTS).map(([key, write]) => {
    const value = factOf(profile, key);
    return value ? write(value) : "";
  });
}

const listFacts = ({ facts }: ProfileInfo) =>
  facts
    .filter(([key]) => key !== "heap_plot")
    .map((fact) => fact.join(": "))
    .join("\n");

function Total() {
  const view = useView();
  const { event, slice } = view;
  const { now, old } = slice.total;
  const [{ samples }] = slice.sides;
  return (
    <span id="total" title={event.formula && `${event.name} = ${event.formula}`}>
      <b>{fromTo(old && amount(old.total, event), amount(now.total, event))}</b> {event.plain}{" "}
      {old && (
        <b class={trend(slice.total, "total")}>{costText(view, slice.total, "total", false)}</b>
      )}
      {event.accuracy !== "exact" && (
        <span class="badge">{samples ? plural(samples, "sample") : event.accuracy}</span>
      )}
    </span>
  );
}

function Title() {
  const { head, slice } = useView();
  const [profile, old] = head.profiles;
  const command = factOf(profile, "command");
  const facts = old
    ? [`${old.path} → ${profile.path}`]
    : [...describe(profile), command ? baseName(profile.path) : ""];
  const rates = slice.rates
    .filter((rate) => slice.rateOf(rate).some(Boolean))
    .map((rate) => `${rate.title} ${rateText(slice.rateOf(rate))}`);
  return (
    <div class="title">
      <h1 title={command}>{command ?? baseName(profile.path)}</h1>
      <Total />
      {rates.length > 0 && (
        <span id="rates" title="Simulated, not measured">
          {rates.join(" · ")}
        </span>
      )}
      <span class="facts" title={listFacts(profile)}>
        {facts.filter(Boolean).join(" · ")}
      </span>
    </div>
  );
}

function StartLink(props: { label: string; title: string; children: string; mine?: boolean }) {
  const { update } = useView();
  const change = { fn: -1, file: 0, line: 0, detail: "" };
  return (
    <button
      type="button"
      class="start link"
      title={props.title}
      onClick={() => update(props.mine === false ? { ...change, mine: "" } : change)}
    >
      <b>{props.label}:</b> {props.children}
    </button>
  );
}

function LargestChange() {
  const view = useView();
  const row = view.slice.functions.get(view.slice.explanations?.[0]?.func ?? -1);
  if (!row) return <span class="start">No function's own cost has changed.</span>;
  const change = costText(view, row, "self", false);
  return (
    <StartLink label="Changed most" title={meaningOf(view.slice, "self")}>
      {`${view.func(row.func).short}, ${causeText(view, row)} (${change})`}
    </StartLink>
  );
}

function CostliestLine() {
  const view = useView();
  const { hot, total } = view.slice;
  if (!hot) return <span class="start">{!size(total) && "Nothing has a cost here."}</span>;
  const cost = (hot.estimated ? "~" : "") + percent(hot.value, view.base);
  const line = hot.line ? `at ${baseName(view.head.paths[hot.file] ?? "")}:${hot.line} ` : "";
  const charged = hot.mine && view.head.hasLibraries;
  return (
    <StartLink
      label={charged ? "Costliest in my code" : "Costliest"}
      title={MEANINGS[charged ? "mine" : "self"]}
      mine={hot.mine}
    >
      {`${cost} ${line}in ${view.func(hot.func).short}`}
    </StartLink>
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
      {head.events.map(({ name, plain }) => (
        <option key={name} value={name}>
          {plain === name ? name : `${plain} (${name})`}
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
  const { head, slice } = useView();
  const warnings = [...head.warnings];
  if (slice.sides.some((side) => side?.hasNegatives))
    warnings.push(
      "Some costs in this event are below 0, so percentages are parts of the sum of the costs' sizes.",
    );
  if (!warnings.length) return null;
  return (
    <ul class="warnings" aria-label="Warnings">
      {warnings.map((warning) => (
        <li key={warning}>{warning}</li>
      ))}
    </ul>
  );
}

export function Header() {
  const view = useView();
  const { head, slice, state, update } = view;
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
            on={view.wantsMine}
            set={() => toggleMine(view)}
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
        {slice.total.old ? <LargestChange /> : <CostliestLine />}
      </div>
      <Warnings />
    </header>
  );
}
