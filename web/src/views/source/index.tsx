// The selection's source, with its machine code beside it.
import { useRef } from "preact/hooks";
import { loadCode } from "../../data/code";
import { isRealFunction } from "../../data/head";
import type { Listing } from "../../data/slice";
import { centre, useLoaded } from "../../hooks";
import { useScroll } from "../../memory";
import type { View } from "../../view";
import { hasInclusive, largest, size, useView } from "../../view";
import { Note, Toggle } from "../../widgets";
import { filesOf, pathThrough, toggleFolds } from "./folds";
import { Lines, Remark } from "./lines";
import { MachineCode } from "./machine-code";
import { useSources } from "./texts";

function handleKey(view: View, listing: Listing, event: KeyboardEvent): void {
  const { func, file, line } = view.selection;
  const rows = listing.lines.filter((row) => row.line && !row.gone);
  const at = rows.findIndex((row) => row.file === file && row.line === line);
  const row = rows[at];
  if (event.key === "Enter" && event.target === event.currentTarget && row) {
    const inlined = view.slice.callsOf(row).filter((call) => call.unfolds);
    toggleFolds(
      view,
      inlined.map((call) => pathThrough(`${func}`, row, call)),
    );
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    const first = rows.find((it) => it === listing.hottest) ?? rows[0];
    const next = row ? rows[at + (event.key === "ArrowUp" ? -1 : 1)] : first;
    if (next) view.select(func, next, "lines");
  }
}

function SourceListing({ listing }: { listing: Listing }) {
  const view = useView();
  const { head, slice, selection } = view;
  const path = `${listing.func}`;
  const scroller = useRef<HTMLElement>(null);
  // The first drawing waits for all the text, which decides where each line lies.
  const drawn = useRef(false);
  drawn.current = useSources(filesOf(view, listing, path)) || drawn.current;
  useScroll(
    scroller,
    drawn.current,
    (pane) => centre(pane, pane.querySelector(".selected") ?? pane.querySelector(".hottest")),
    [selection.file, selection.line, selection.line || listing],
  );
  const scale = Math.max(largest(listing.lines, "total"), largest(listing.lines, "self"));
  const most = listing.lines.reduce((a, row) => Math.max(a, size(row)), 0);
  const file = listing.lines.find((row) => row.line && !row.gone)?.file;
  const missing = head.withSource
    ? "No text: the file was not found, or costs too little to be embedded"
    : "No text: the page was written with --no-source";
  const delta = slice.total.old ? "Δ " : "";
  const ownCode = slice.charged ? " and of the library code that ran for it" : "";
  return (
    <section
      class="scroll listing source"
      aria-label="Source"
      ref={scroller}
      tabIndex={0}
      onKeyDown={(event) => handleKey(view, listing, event)}
    >
      {listing.lack > 0 && <Note>{head.lacks[listing.lack]}</Note>}
      {listing.lines.some((row) => size(row) || size(row, "self")) && (
        <table>
          <thead>
            <tr>
              <th title={`Cost of the line's own code${ownCode}`}>{delta}Self</th>
              <th title="Cost of the line with all that it calls">
                {hasInclusive(slice) && `${delta}Total`}
              </th>
              <th>Line</th>
              <th class="missing">{file && !head.sources.includes(file) ? missing : ""}</th>
            </tr>
          </thead>
          <tbody aria-busy={!drawn.current}>
            {delta && !listing.lack && (
              <Remark depth={0}>
                Each new line is compared with the old one that it most resembles.
              </Remark>
            )}
            {drawn.current && <Lines {...{ listing, path, scale, most }} depth={0} />}
          </tbody>
        </table>
      )}
    </section>
  );
}

/** The summary above it says why a function has no row. */
function Source() {
  const { slice, selection } = useView();
  const listing = slice.listingOf(selection.func);
  if (listing) return <SourceListing listing={listing} />;
  if (!isRealFunction(selection.func)) return <Note>Select a function to see its source.</Note>;
  if (!slice.functions.has(selection.func)) return <Note>There are no lines to show.</Note>;
  return <Note>Its lines cost too little to be kept in this file.</Note>;
}

function CodeBeside() {
  const { head, scope, event } = useView();
  const code = useLoaded(loadCode, `${scope}-${head.events.indexOf(event)}`)?.value;
  return code ? <MachineCode code={code} /> : <div class="scroll listing" />;
}

export function SourceView() {
  const { head, state, selection, update } = useView();
  return (
    <div class="side-by-side" key={selection.func}>
      {head.hasCode && (
        <Toggle
          on={state.code}
          set={(code) => update({ code })}
          title="Show the instructions beside the source (a)"
        >
          Machine code
        </Toggle>
      )}
      <Source />
      {head.hasCode && state.code && <CodeBeside />}
    </div>
  );
}
