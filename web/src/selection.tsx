// The figures of the selected function and, in a comparison, why they changed.
import { Fragment } from "preact";
import { costSentence, fromTo, meaningOf, meansText, rateMeaning, rateText, trend } from "./costs";
import type { Measure } from "./data/columns";
import { knowsCalls } from "./data/columns";
import { isRealFunction, NONE } from "./data/head";
import type { Explanation, FunctionRow } from "./data/slice";
import { amount, baseName, fixed, grouped, signed } from "./format";
import type { View } from "./view";
import { hasInclusive, toggleMine, useView } from "./view";
import { FunctionLink } from "./widgets";

const LAST_STEPS = 6;

/** "dearer calls: 250 → 350 each", or "more calls: 100 → 150". */
export function causeText(view: View, row: FunctionRow): string {
  const cause = view.head.causes[row.cause] ?? "";
  const each = meansText(view, view.slice.functionMeans(row));
  if (/^(more|fewer) calls/.test(cause)) return `${cause}: ${costSentence(view, row, "calls")}`;
  return cause.endsWith("calls") && each ? `${cause}: ${each} each` : cause;
}

/** Why the slice has no row for a function. */
export function Absence({ func }: { func: number }) {
  const view = useView();
  if (func === NONE) return <>Nothing has a cost here.</>;
  if (!isRealFunction(func)) return <>This is a sum, not a function.</>;
  if (view.slice.charged && !view.func(func).mine)
    return (
      <>
        Its cost is charged to the code of yours that calls it.{" "}
        <button type="button" class="link" onClick={() => toggleMine(view)}>
          Show libraries
        </button>
      </>
    );
  if (view.slice.leftOut) return <>It has no cost here, or too little to be kept in this file.</>;
  return <>{view.head.lacks[view.head.lackOfCost]}</>;
}

function LibraryPart({ why }: { why: Explanation }) {
  const { event } = useView();
  const [old, now] = [why.oldLibraryCalls, why.newLibraryCalls];
  return (
    <span>
      {signed(why.libraryChange, (value) => amount(value, event))} in{" "}
      <FunctionLink id={why.library} />
      {old >= 0 && now >= 0 && old !== now && ` (${fromTo(grouped(old), grouped(now))} calls)`}
    </span>
  );
}

/** The way from `main`. Library functions on it are left out, and of a long one the middle. */
function Way({ path }: { path: number[] }) {
  const view = useView();
  const isNamed = (func: number, step: number) =>
    step === 0 ||
    step === path.length - 1 ||
    (step >= path.length - LAST_STEPS && (view.func(func).mine || !view.slice.charged));
  const steps = path
    .map((func, step) => (isNamed(func, step) ? func : NONE))
    .filter((func, step, all) => func !== NONE || all[step - 1] !== NONE);
  return (
    <span class="way">
      {steps.map((func, step) => (
        <Fragment key={step}>
          {step > 0 && " › "}
          {func === NONE ? "…" : <FunctionLink id={func} />}
        </Fragment>
      ))}
    </span>
  );
}

function Cause({ row }: { row: FunctionRow }) {
  const view = useView();
  const why = view.slice.explanations?.find((it) => it.func === row.func);
  if (!row.cause) return null;
  return (
    <p id="cause">
      <b class={trend(row, "self")}>{causeText(view, row)}</b>
      {why?.newRoutine && <span>{fromTo(why.oldRoutine ?? "", why.newRoutine)}</span>}
      {why?.inlined && <span>{why.inlined} inlined</span>}
      {why && why.tookIn !== NONE && (
        <span>
          counted with <FunctionLink id={why.tookIn} />, which one build seems to inline
        </span>
      )}
      {why && why.library !== NONE && <LibraryPart why={why} />}
      {why?.mayBeAlignment && <span>data that moved can do this to a string routine</span>}
      {why && why.path.length > 1 && <Way path={why.path} />}
    </p>
  );
}

function Figure(props: { label: string; title: string; measure: string; text: string }) {
  if (!props.text) return null;
  return (
    <span title={props.title} data-measure={props.measure}>
      <span class="faint">{props.label}</span> {props.text}
    </span>
  );
}

function Figures({ row }: { row: FunctionRow }) {
  const view = useView();
  const { slice } = view;
  const cost = (label: string, measure: Measure, after = "") => (
    <Figure
      {...{ label, measure }}
      title={meaningOf(slice, measure)}
      text={costSentence(view, row, measure) + after}
    />
  );
  const margin = row.margin && !row.old ? ` ±${fixed(row.margin, 1)}` : "";
  const self = cost(slice.charged ? "Self with libraries" : "Self", "self", margin);
  if (!isRealFunction(row.func)) return self;
  return (
    <>
      {self}
      {hasInclusive(slice) && cost("Total", "total")}
      {knowsCalls(row) && cost("Calls", "calls")}
      <Figure
        label={row.old ? "Self per call" : "Per call"}
        title={`The mean ${row.old ? "self" : "total"} cost of a call`}
        measure="per-call"
        text={meansText(view, slice.functionMeans(row))}
      />
      {slice.rates.map((rate) => (
        <Figure
          key={rate.key}
          label={rate.title}
          title={rateMeaning(slice)}
          measure="rate"
          text={rateText(slice.rateOf(rate, row))}
        />
      ))}
    </>
  );
}

export function SelectionSummary() {
  const view = useView();
  const func = view.func(view.selection.func);
  const row = view.slice.functions.get(func.id);
  const path = view.head.paths[func.file] ?? "";
  const place = [
    baseName(path) + (path && func.line ? `:${func.line}` : ""),
    baseName(func.object),
  ];
  return (
    <div id="selection">
      <div class="heading">
        <h2 title={func.name}>{func.name}</h2>
        {func.inlined && <span class="badge">inlined</span>}
        {isRealFunction(func.id) && view.head.hasLibraries && !func.mine && (
          <span class="badge">library</span>
        )}
        <span class="faint" title={`${path}\n${func.object}`}>
          {place.filter(Boolean).join(" · ")}
        </span>
      </div>
      {row && <Cause row={row} />}
      <p>
        {row ? (
          <Figures row={row} />
        ) : (
          <span>
            <Absence func={func.id} />
          </span>
        )}
      </p>
    </div>
  );
}
