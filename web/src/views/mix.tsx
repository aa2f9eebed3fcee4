// Speed against operations per byte. Both axes are logarithmic, so a bandwidth is a diagonal.
import { useEffect, useState } from "preact/hooks";
import type { Mix, MixRow } from "../data/mix";
import { loadMix } from "../data/mix";
import { duration, fixed, grouped } from "../format";
import type { View } from "../view";
import { useView } from "../view";
import { Name, Note, Toggle } from "../widgets";
import { BOTTOM, colourOf, Grid, HEIGHT, LEFT, logScale, RIGHT, TOP, ticks, WIDTH } from "./plot";

type Point = MixRow & Record<"perByte" | "gflops", number>;

const isPoint = (row: MixRow): row is Point => row.perByte !== null && row.gflops !== null;

const markOf = (row: MixRow) => (row.estimated ? "~" : "");

const figure = (row: MixRow, value: number | null) =>
  value === null ? "" : markOf(row) + fixed(value, value < 1 ? 3 : 2);

const placeOf = ({ head }: View, { file, line }: MixRow) =>
  line ? `${head.paths[file]?.split("/").pop()}:${line}` : undefined;

const isSelected = ({ selection }: View, row: MixRow) =>
  row.func === selection.func && (!row.line || row.line === selection.line);

const choose = (view: View, row: MixRow) => view.select(row.func, row.line ? row : undefined);

const around = (values: number[], from: number, to: number) =>
  logScale(Math.min(...values) / 3, Math.max(...values) * 3, from, to);

function Plot({ rows }: { rows: MixRow[] }) {
  const view = useView();
  const points = rows.filter(isPoint);
  const intensities = points.map((point) => point.perByte);
  const speeds = points.map((point) => point.gflops);
  const [x, y] = [around(intensities, LEFT, RIGHT), around(speeds, BOTTOM, TOP)];
  const longest = Math.max(...points.map((point) => point.time));
  const bandwidths = ticks({ low: y.low / x.high, high: y.high / x.low }, [1]);
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="GFLOP/s by operations per byte">
      <Grid
        x={{ scale: x, title: "operations per byte loaded or stored", label: String }}
        y={{ scale: y, title: "GFLOP/s of CPU time", label: String }}
      />
      {bandwidths.map((rate) => {
        const [from, to] = [Math.max(x.low, y.low / rate), Math.min(x.high, y.high / rate)];
        return (
          <g key={rate} class="axes bandwidth">
            <line x1={x.at(from)} y1={y.at(from * rate)} x2={x.at(to)} y2={y.at(to * rate)} />
            <text x={x.at(to) - 3} y={y.at(to * rate) + 11} text-anchor="end">
              {`${rate} GB/s`}
            </text>
          </g>
        );
      })}
      {points.map((row) => (
        <circle
          key={rows.indexOf(row)}
          class={`point ${isSelected(view, row) ? "selected" : ""}`}
          style={{ fill: colourOf(rows.indexOf(row)) }}
          cx={x.at(row.perByte)}
          cy={y.at(row.gflops)}
          r={3 + 9 * Math.sqrt(row.time / longest)}
          onPointerDown={() => choose(view, row)}
        >
          <title>
            {`${view.func(row.func).short} ${placeOf(view, row) ?? ""}
${grouped(row.flops)} operations in ${duration(row.time)}`}
          </title>
        </circle>
      ))}
    </svg>
  );
}

function Key({ rows }: { rows: MixRow[] }) {
  const view = useView();
  return (
    <table>
      <thead>
        <tr>
          <th class="name">Code</th>
          <th title="The share of the operations that is done in vectors">Vectors</th>
          <th title="Operations for each byte loaded or stored">Per byte</th>
          <th>GFLOP/s</th>
          <th>GB/s</th>
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index} class={isSelected(view, row) ? "selected" : ""}>
            <td>
              <button type="button" class="link" onClick={() => choose(view, row)}>
                <i style={{ background: colourOf(index) }} />
                <Name func={view.func(row.func)} place={placeOf(view, row)} />
              </button>
            </td>
            <td class="number" title={row.kinds}>
              {`${markOf(row)}${fixed(row.vectorPercent, 1)}%`}
            </td>
            <td class="number">{figure(row, row.perByte)}</td>
            <td class="number">{figure(row, row.gflops)}</td>
            <td class="number">{figure(row, row.gigabytes)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function MixView() {
  const { scope } = useView();
  const [mix, setMix] = useState<Mix>();
  const [error, setError] = useState<unknown>();
  const [wantsLoops, setWantsLoops] = useState(true);
  useEffect(() => {
    loadMix(scope).then(setMix, setError);
  }, [scope]);
  if (error) return <Note warn>{`The plot cannot be shown (${error}).`}</Note>;
  if (!mix) return null;
  const rows = wantsLoops && mix.loops.length ? mix.loops : mix.functions;
  if (!rows.length) return <Note>There is no floating-point arithmetic here.</Note>;
  return (
    <div class="plot mix">
      {rows.some(isPoint) && <Plot rows={rows} />}
      <div class="scroll">
        {mix.loops.length > 0 && (
          <Toggle on={wantsLoops} set={setWantsLoops} title="Loops, rather than whole functions">
            Loops
          </Toggle>
        )}
        <Key rows={rows} />
        <Note>
          A larger dot took more time, and code with under ten samples has none. Bytes are those of
          all loads and stores, whether a cache serves them or not.
        </Note>
      </div>
    </div>
  );
}
