import { number, percent } from "../format";
import type { Side, ViewProps } from "../selection";
import { href } from "../state";
import { Panel } from "../ui/Panel";

interface Bar {
  name: string;
  percent: number;
  achieved: number;
  peak: number;
  unit: string;
  /** The view that tells more. */
  view: string;
  isLimit: boolean;
  isImpossible: boolean;
}

function barsOf(side: Side | null): Bar[] {
  const diagnosis = side?.detail?.diagnosis;
  if (!diagnosis) return [];
  const { verdict, occupancy } = diagnosis;
  const bars = diagnosis.speed_of_light.map(
    (each): Bar => ({
      ...each,
      unit: each.rate_unit,
      view: ["valu", "matrix", "scalar"].includes(each.unit) ? "instructions" : "memory",
      isLimit: each.unit === verdict.unit,
      isImpossible: each.is_impossible,
    }),
  );
  const share = side.detail?.occupancy_percent;
  if (share == null || occupancy?.achieved_waves_per_cu == null) return bars;
  const [achieved, peak] = [occupancy.achieved_waves_per_cu, occupancy.max_waves_per_cu];
  const flags = { isLimit: verdict.bound === "occupancy", isImpossible: false };
  return [...bars, { name: "Occupancy", percent: share, achieved, peak, unit: "waves/CU", view: "occupancy", ...flags }];
}

const [WIDTH, ROW, LEFT, TRACK] = [500, 31, 94, 188];
const length = (share: number) => (TRACK * Math.min(100, Math.max(0, share))) / 100;

function Row({ bar, before, y }: { bar: Bar; before: Bar | undefined; y: number }) {
  const label = `${bar.name}: ${percent(bar.percent)} of peak${before ? `, baseline ${percent(before.percent)}` : ""}`;
  return (
    <a href={href({ view: bar.view })} aria-label={label} class={bar.isLimit ? "limiting" : undefined}>
      <title>{label}</title>
      <g transform={`translate(0 ${y})`}>
        <rect class="hit" width={WIDTH} height={ROW} />
        <text y="20">{bar.name}</text>
        <rect class="track" x={LEFT} y="9" width={TRACK} height="13" rx="3" />
        <rect class="fill" x={LEFT} y="9" width={length(bar.percent)} height="13" rx="3" />
        {before && <rect class="before" x={LEFT + length(before.percent) - 1} y="5" width="2.5" height="21" />}
        <text x={LEFT + TRACK + 56} y="20" text-anchor="end">
          {bar.isImpossible && "! "}
          {percent(bar.percent)}
        </text>
        <text class="rate" x={WIDTH} y="20" text-anchor="end">
          {number(bar.achieved)} of {number(bar.peak)} {bar.unit}
        </text>
      </g>
    </a>
  );
}

export function SpeedOfLight({ current, baseline }: ViewProps) {
  const [bars, old] = [barsOf(current), barsOf(baseline)];
  const before = (bar: Bar) => old.find((each) => each.name === bar.name);
  const note = [
    "How near each unit is to its peak.",
    bars.some((bar) => bar.isLimit) && "The limit is in bold.",
    old.length > 0 && "A tick marks the baseline.",
    bars.some((bar) => bar.isImpossible) && "No GPU could give a figure marked “!”.",
  ];
  return (
    <Panel
      title="Speed of light"
      note={note.filter(Boolean).join(" ")}
      empty={bars.length === 0 && { why: "The recording lacks the counters or times for this.", how: "Record again, without leaving out any block." }}
      csv={() => [
        ["unit", "percent", "achieved", "peak", "rate_unit", ...(baseline ? ["baseline_percent"] : [])],
        ...bars.map((bar) => [bar.name, bar.percent, bar.achieved, bar.peak, bar.unit, ...(baseline ? [before(bar)?.percent] : [])]),
      ]}
    >
      <svg class="speed" data-export viewBox={`0 0 ${WIDTH} ${bars.length * ROW}`}>
        {bars.map((bar, place) => (
          <Row key={bar.name} bar={bar} before={before(bar)} y={place * ROW} />
        ))}
      </svg>
    </Panel>
  );
}
