// What the plots with two logarithmic axes share.

export const [WIDTH, HEIGHT] = [480, 300];
export const [LEFT, RIGHT, TOP, BOTTOM] = [52, WIDTH - 16, 18, HEIGHT - 32];

export interface Scale {
  low: number;
  high: number;
  at(value: number): number;
}

export function logScale(low: number, high: number, from: number, to: number): Scale {
  const at = (value: number) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low);
  return { low, high, at };
}

/** Round values, thinned until there are few enough. `steps` are those within a decade. */
export function ticks({ low, high }: Omit<Scale, "at">, steps = [1, 2, 5]): number[] {
  const first = Math.floor(Math.log10(low));
  const decades = Math.ceil(Math.log10(high)) - first + 1;
  return Array.from({ length: decades }, (_, i) => i)
    .filter((i) => i % Math.ceil(decades / 8) === 0)
    .flatMap((i) => (decades > 4 ? [1] : steps).map((it) => Number(`${it}e${first + i}`)))
    .filter((value) => value >= low && value <= high);
}

export const colourOf = (index: number) => `oklch(0.62 0.16 ${(40 + index * 137.5) % 360})`;

interface Axis {
  scale: Scale;
  title: string;
  label(value: number): string;
}

export function Grid({ x, y }: Record<"x" | "y", Axis>) {
  return (
    <g class="axes">
      {ticks(x.scale).map((value) => (
        <g key={value} transform={`translate(${x.scale.at(value)})`}>
          <line y1={TOP} y2={BOTTOM} />
          <text y={BOTTOM + 13} text-anchor="middle">
            {x.label(value)}
          </text>
        </g>
      ))}
      {ticks(y.scale).map((value) => (
        <g key={value} transform={`translate(0 ${y.scale.at(value)})`}>
          <line x1={LEFT} x2={RIGHT} />
          <text x={LEFT - 4} y="3" text-anchor="end">
            {y.label(value)}
          </text>
        </g>
      ))}
      <text x={LEFT} y={TOP - 6}>
        {y.title}
      </text>
      <text x={RIGHT} y={HEIGHT - 4} text-anchor="end">
        {x.title}
      </text>
    </g>
  );
}
