// The bytes that the heap held as the run went on.
import type { Head, ProfileInfo } from "../data/head";
import { factOf } from "../data/head";
import { bytes, compact } from "../format";
import { useView } from "../view";

const [WIDTH, HEIGHT] = [720, 260];
const [LEFT, RIGHT, TOP, BOTTOM] = [56, WIDTH - 16, 22, HEIGHT - 32];

interface Course {
  peak: number;
  /** The instructions in a step, and the most bytes that were held in each. */
  step: number;
  held: number[];
}

function courseOf(profile?: ProfileInfo): Course | undefined {
  const numbers = (profile && factOf(profile, "heap_plot"))?.split(" ").map(Number) ?? [];
  const [peak = 0, step = 0, ...held] = numbers;
  const isSound = numbers.every((it) => Number.isFinite(it) && it >= 0);
  return isSound && peak && step && held.length ? { peak, step, held } : undefined;
}

export const hasHeapPlot = (head: Head) => courseOf(head.profiles[0]) !== undefined;

/** Round values from 0 up to `high`. */
function evenTicks(high: number): number[] {
  const decade = 10 ** Math.floor(Math.log10(Math.max(high / 5, 1)));
  const gap = decade * ([1, 2, 5].find((it) => high / (it * decade) < 6) ?? 10);
  return Array.from({ length: Math.floor(high / gap) + 1 }, (_, i) => i * gap);
}

/** The same, round in the unit that bytes() shows them in. */
function byteTicks(high: number): number[] {
  const unit = 1024 ** Math.max(0, Math.floor(Math.log2(high / 4) / 10));
  return evenTicks(high / unit).map((it) => it * unit);
}

function Plot({ now, old }: { now: Course; old?: Course }) {
  const courses = old ? [now, old] : [now];
  const end = Math.max(...courses.map(({ step, held }) => step * held.length));
  const high = Math.max(...courses.map(({ peak }) => peak));
  const x = (instructions: number) => LEFT + ((RIGHT - LEFT) * instructions) / end;
  const y = (size: number) => BOTTOM - ((BOTTOM - TOP) * size) / high;
  const outline = ({ step, held }: Course) =>
    `M${LEFT} ${BOTTOM}${held.map((it, i) => `V${y(it)}H${x((i + 1) * step)}`).join("")}V${BOTTOM}`;
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="The heap over the run">
      <g class="axes">
        {byteTicks(high).map((size) => [
          <line key="line" x1={LEFT} x2={RIGHT} y1={y(size)} y2={y(size)} />,
          <text key="size" x={LEFT - 4} y={y(size) + 3} text-anchor="end">
            {bytes(size)}
          </text>,
        ])}
        {evenTicks(end).map((count) => (
          <text key={count} x={x(count)} y={BOTTOM + 13} text-anchor="middle">
            {compact(count)}
          </text>
        ))}
        <text x={RIGHT} y={HEIGHT - 4} text-anchor="end">
          instructions so far
        </text>
      </g>
      <path class="held" d={outline(now)} />
      {old && <path class="old" d={outline(old)} />}
      <circle cx={x((now.held.indexOf(now.peak) + 0.5) * now.step)} cy={y(now.peak)} r="4" />
      {now.held.map((size, i) => (
        <rect
          key={i * now.step}
          x={x(i * now.step)}
          y={TOP}
          width={x(now.step) - LEFT}
          height={BOTTOM - TOP}
        >
          <title>{`Up to ${bytes(size)}, after ${compact(i * now.step)} instructions`}</title>
        </rect>
      ))}
    </svg>
  );
}

export function HeapView() {
  const { head, update } = useView();
  const [now, old] = head.profiles.map(courseOf);
  if (!now) return null;
  const ask = (event: string, question: string) =>
    head.events.some((it) => it.name === event) && (
      <button
        type="button"
        class="link"
        onClick={() => update({ event, overview: "down", zoom: "", fn: -1, file: 0, line: 0 })}
      >
        {question}
      </button>
    );
  const isOfSeveral = Number(factOf(head.profiles[0], "processes")) > 1;
  return (
    <div class="heap">
      <p>
        <span>
          <b>{`Peak: ${bytes(now.peak)}`}</b>
          {old && ` (dashed, the old profile: ${bytes(old.peak)})`}
          {isOfSeveral && ", in the process that held most"}
        </span>
        {ask("peak_bytes", "Who holds it?")}
        {ask("allocs", "Who allocates most often?")}
        {ask("leaked_bytes", "What is left at the end?")}
      </p>
      <Plot now={now} old={old} />
    </div>
  );
}
