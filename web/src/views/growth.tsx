// Cost against the size of the input. Both axes are logarithmic, so an exponent is a slope.
import { useEffect, useState } from "preact/hooks";
import type { Growth, GrowthRow, Series } from "../data/growth";
import { loadGrowth } from "../data/growth";
import type { EventInfo } from "../data/head";
import { amount, compact, fixed, grouped } from "../format";
import { useView } from "../view";
import { Name, Note } from "../widgets";
import type { Scale } from "./plot";
import { BOTTOM, colourOf, Grid, HEIGHT, LEFT, logScale, RIGHT, TOP, WIDTH } from "./plot";

/** The fits are drawn on to this many times the largest size; further, to show one overtaking. */
const [LEAST_REACH, MOST_REACH] = [4, 100];

const fitted = ({ fitted_cost, exponent }: Series, { sizes }: Growth, size: number) =>
  (fitted_cost ?? 0) * (size / Math.max(...sizes)) ** (exponent ?? 0);

const isTrusted = ({ fit }: Series) => fit === "good" || fit === "untested";

function scalesOf(growth: Growth): [x: Scale, y: Scale] {
  const largest = Math.max(...growth.sizes);
  const crossings = growth.functions.map((row) => 2 * (row.overtakes_at ?? 0));
  const end = Math.min(Math.max(largest * LEAST_REACH, ...crossings), largest * MOST_REACH);
  const costs = [
    ...[growth.total, ...growth.functions].flatMap((series) => series.costs),
    ...growth.functions.filter(isTrusted).map((row) => fitted(row, growth, end)),
  ].filter((cost) => cost > 0);
  const [least, most] = costs.length ? [Math.min(...costs), Math.max(...costs)] : [1, 1];
  return [
    logScale(Math.min(...growth.sizes), end, LEFT + 8, RIGHT),
    logScale(least / 1.5, most * 1.5, BOTTOM, TOP),
  ];
}

interface PlotProps {
  growth: Growth;
  event: EventInfo;
}

function Plot({ growth, event }: PlotProps) {
  const view = useView();
  const [x, y] = scalesOf(growth);
  const largest = Math.max(...growth.sizes);
  const curve = (series: Series, name: string) => {
    const points = growth.sizes
      .map((size, i) => [size, series.costs[i] ?? 0] as const)
      .filter(([, cost]) => cost > 0);
    const mark = series.estimated ? "~" : "";
    return [
      <polyline
        key="line"
        points={points.map(([n, cost]) => `${x.at(n)},${y.at(cost)}`).join(" ")}
      />,
      points.map(([size, cost]) => (
        <circle key={size} cx={x.at(size)} cy={y.at(cost)} r="3">
          <title>{`${name}: ${mark}${amount(cost, event)} at size ${size}`}</title>
        </circle>
      )),
    ];
  };
  const sizeText = (size: number) => (size < 1 ? size.toPrecision(1) : compact(size));
  const costText = (cost: number) => (event.unit === "count" ? compact(cost) : amount(cost, event));
  const forecast = (row: GrowthRow) =>
    [largest, x.high].map((n) => `${x.at(n)},${y.at(fitted(row, growth, n))}`).join(" ");
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={`${event.plain} by size`}>
      <Grid
        x={{ scale: x, title: "size (dashed: if the fit goes on)", label: sizeText }}
        y={{ scale: y, title: event.plain, label: costText }}
      />
      <g class="curve total">{curve(growth.total, "total")}</g>
      {growth.functions.map((row, index) => (
        <g
          key={row.func}
          class={`curve ${row.func === view.selection.func ? "selected" : ""}`}
          style={{ color: colourOf(index) }}
          onPointerDown={() => view.select(row.func, row)}
        >
          {isTrusted(row) && <polyline class="forecast" points={forecast(row)} />}
          {curve(row, view.func(row.func).short)}
        </g>
      ))}
    </svg>
  );
}

function exponentText({ exponent, fit }: Series): string {
  if (exponent === null) return "none";
  return `${fit === "poor" ? "poor fit: " : ""}${fixed(Math.abs(exponent) < 0.005 ? 0 : exponent, 2)}`;
}

function overtakingText({ leads, overtakes_at }: GrowthRow): string {
  if (overtakes_at === null) return leads ? "leads now" : "";
  return `${leads ? "since" : "at"} ${grouped(Number(overtakes_at.toPrecision(2)))}`;
}

function Key({ growth }: { growth: Growth }) {
  const view = useView();
  return (
    <table>
      <thead>
        <tr>
          <th class="name">Function</th>
          <th title="1 is linear, and 2 quadratic">Exponent</th>
          <th class="name">Cause</th>
          <th title="The size from which it costs more than all the rest">Overtakes</th>
        </tr>
      </thead>
      <tbody>
        {growth.functions.map((row, index) => (
          <tr key={row.func} class={row.func === view.selection.func ? "selected" : ""}>
            <td>
              <button type="button" class="link" onClick={() => view.select(row.func, row)}>
                <i style={{ background: colourOf(index) }} />
                <Name func={view.func(row.func)} />
              </button>
            </td>
            <td class="number">{exponentText(row)}</td>
            <td>{row.cause}</td>
            <td class="number">{overtakingText(row)}</td>
          </tr>
        ))}
        <tr class="faint">
          <td>
            <i />
            total
          </td>
          <td class="number">{exponentText(growth.total)}</td>
        </tr>
      </tbody>
    </table>
  );
}

export function GrowthView() {
  const { head } = useView();
  const [growth, setGrowth] = useState<Growth>();
  const [error, setError] = useState<unknown>();
  useEffect(() => {
    loadGrowth().then(setGrowth, setError);
  }, []);
  if (error) return <Note warn>{`The plot cannot be shown (${error}).`}</Note>;
  if (!growth) return null;
  const [old, now] = growth.sizes.slice(-2);
  return (
    <div class="plot growth">
      <Plot growth={growth} event={head.events[head.firstEvent] as EventInfo} />
      <div class="scroll">
        <Key growth={growth} />
        {growth.warnings.map((warning) => (
          <Note key={warning} warn>
            {warning}
          </Note>
        ))}
        <Note>
          {growth.left_out > 0 && `${growth.left_out} more are in the report alone. `}
          {`The rest of this page compares size ${old} with size ${now}.`}
        </Note>
      </div>
    </div>
  );
}
