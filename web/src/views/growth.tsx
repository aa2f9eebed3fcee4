// Cost against the size of the input. Both axes are logarithmic, so an exponent is a slope.
import { useEffect, useState } from "preact/hooks";
import type { Growth, GrowthRow, Series } from "../data/growth";
import { loadGrowth } from "../data/growth";
import type { EventInfo } from "../data/head";
import { amount, compact, fixed, grouped } from "../format";
import { useView } from "../view";
import { Name, Note } from "../widgets";

const [WIDTH, HEIGHT] = [480, 300];
const [LEFT, RIGHT, TOP, BOTTOM] = [52, WIDTH - 16, 18, HEIGHT - 32];
/** The fits are drawn on to this many times the largest size; further, to show one overtaking. */
const [LEAST_REACH, MOST_REACH] = [4, 100];

interface Scale {
  low: number;
  high: number;
  at(value: number): number;
}

function logScale(low: number, high: number, from: number, to: number): Scale {
  const at = (value: number) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low);
  return { low, high, at };
}

/** Round values, thinned until there are few enough. */
function ticks({ low, high }: Scale): number[] {
  const first = Math.floor(Math.log10(low));
  const decades = Math.ceil(Math.log10(high)) - first + 1;
  return Array.from({ length: decades }, (_, i) => i)
    .filter((i) => i % Math.ceil(decades / 8) === 0)
    .flatMap((i) => (decades > 4 ? [1] : [1, 2, 5]).map((it) => it * 10 ** (first + i)))
    .filter((value) => value >= low && value <= high);
}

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

const colourOf = (index: number) => `oklch(0.62 0.16 ${(40 + index * 137.5) % 360})`;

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
  const forecast = (row: GrowthRow) =>
    [largest, x.high].map((n) => `${x.at(n)},${y.at(fitted(row, growth, n))}`).join(" ");
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={`${event.plain} by size`}>
      <g class="axes">
        {ticks(x).map((size) => (
          <g key={size} transform={`translate(${x.at(size)})`}>
            <line y1={TOP} y2={BOTTOM} />
            <text y={BOTTOM + 13} text-anchor="middle">
              {size < 1 ? size.toPrecision(1) : compact(size)}
            </text>
          </g>
        ))}
        {ticks(y).map((cost) => (
          <g key={cost} transform={`translate(0 ${y.at(cost)})`}>
            <line x1={LEFT} x2={RIGHT} />
            <text x={LEFT - 4} y="3" text-anchor="end">
              {event.unit === "count" ? compact(cost) : amount(cost, event)}
            </text>
          </g>
        ))}
        <text x={LEFT} y={TOP - 6}>
          {event.plain}
        </text>
        <text x={RIGHT} y={HEIGHT - 4} text-anchor="end">
          size (dashed: if the fit goes on)
        </text>
      </g>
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
    <div class="growth">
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
