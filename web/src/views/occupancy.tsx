import { LineChart, ScatterChart } from "echarts/charts";
import { use } from "echarts/core";
import { useMemo } from "preact/hooks";
import type { Occupancy as Figures, OccupancyCurve } from "../data";
import { bytes, number } from "../format";
import { type ViewProps, lacksKernel } from "../selection";
import { useColors } from "../theme";
import { Chart, tooltip } from "../ui/Chart";
import { Panel } from "../ui/Panel";
import { BaselineGap, Stats } from "./charts/common";

use([LineChart, ScatterChart]);

const LIMITS: Record<Figures["limited_by"], string> = { wave_slots: "Wave slots", vgprs: "Vector registers", sgprs: "Scalar registers", lds: "LDS", barriers: "Barriers" };

const RESOURCES: Record<OccupancyCurve["resource"], { title: string; unit: string; axis: string; limit: Figures["limited_by"] }> = {
  vgprs: { title: "Vector registers", unit: " registers", axis: "VGPRs and AGPRs per work-item", limit: "vgprs" },
  lds_bytes: { title: "LDS", unit: "", axis: "LDS per workgroup", limit: "lds" },
  workgroup_size: { title: "Workgroup size", unit: " work-items", axis: "Work-items per workgroup", limit: "barriers" },
  sgprs: { title: "Scalar registers", unit: " registers", axis: "SGPRs per wave", limit: "sgprs" },
};

const FIGURES: [string, (figures: Figures) => string][] = [
  ["Waves that fit a CU", (it) => `${it.theoretical_waves_per_cu} of ${it.max_waves_per_cu}`],
  ["Achieved, on average", (it) => number(it.achieved_waves_per_cu)],
  ["Limited by", (it) => LIMITS[it.limited_by]],
  ["Workgroups that fit a CU", (it) => number(it.workgroups_per_cu)],
  ["Workgroups launched", (it) => number(it.workgroups)],
];

function Curve({ curve, before, figures, slots }: { curve: OccupancyCurve; before?: OccupancyCurve; figures: Figures; slots: number }) {
  const colors = useColors();
  const { title, unit, axis, limit } = RESOURCES[curve.resource];
  const option = useMemo(() => {
    const amount = curve.resource === "lds_bytes" ? bytes : number;
    const end = Math.max(curve.points.at(-1)?.[0] ?? 1, before?.points.at(-1)?.[0] ?? 1);
    const line = ({ points }: OccupancyCurve) => ({ type: "line", step: "start", symbol: "none", silent: true, data: [[0, points[0]?.[1]], ...points] });
    const place = ({ current: [at, waves] }: OccupancyCurve, name: string) => ({ type: "scatter", name: `${name}: ${amount(at)}${unit}, ${waves} waves`, z: 5, clip: false, data: [[at, waves]] });
    const marks = [
      { ...place(curve, "This kernel"), z: 6, symbolSize: 11, itemStyle: { color: colors.series[1], borderColor: colors.text, opacity: 1 } },
      ...(before ? [{ ...place(before, "Baseline"), symbol: "diamond", symbolSize: 19, itemStyle: { color: colors.baseline, opacity: 1 } }] : []),
    ];
    const wavesAt = ({ points }: OccupancyCurve, at: number) => number(points.find(([upTo]) => at <= upTo)?.[1]);
    return {
      grid: { left: 44, right: 24, top: 34, bottom: 40, outerBoundsMode: "none" },
      legend: { top: 0, left: 0, itemWidth: 12, itemHeight: 12, itemGap: 18, selectedMode: false, data: marks.map((mark) => mark.name) },
      xAxis: { type: "value", name: axis, nameLocation: "middle", nameGap: 26, max: end, interval: 2 ** Math.ceil(Math.log2(end / 8)), axisLabel: { formatter: amount, hideOverlap: true } },
      yAxis: { type: "value", name: "Waves per CU", nameLocation: "middle", nameGap: 28, min: 0, max: slots, interval: 8 },
      tooltip: {
        trigger: "axis",
        formatter: ([hit]: { axisValue: number }[]) => {
          const at = hit?.axisValue ?? 0;
          return tooltip(`${title}: ${amount(at)}`, `${wavesAt(curve, at)} waves fit a CU`, ...(before ? [`Baseline: ${wavesAt(before, at)}`] : []));
        },
      },
      series: [
        { ...line(curve), lineStyle: { color: colors.series[0], width: 2.5 }, areaStyle: { color: colors.series[0], opacity: 0.1 } },
        ...(before ? [{ ...line(before), lineStyle: { color: colors.baseline, type: "dashed" } }] : []),
        ...marks,
      ],
    };
  }, [curve, before, slots, colors]);
  const rows = (run: string, from?: OccupancyCurve) => from?.points.map((point) => [run, ...point]) ?? [];
  return (
    <Panel
      title={title}
      controls={figures.limited_by === limit && <span class="chart-flag">The limit</span>}
      csv={() => [["run", `${curve.resource}_up_to`, "waves_per_cu"], ...rows("current", curve), ...rows("baseline", before)]}
    >
      <Chart label={`Waves per CU against ${axis}`} option={option} height={Math.min(300, Math.max(190, (innerHeight - 350) / 2))} />
    </Panel>
  );
}

export function Occupancy({ current, baseline }: ViewProps) {
  const [figures, before] = [current, baseline].map((side) => side?.detail?.diagnosis?.occupancy);
  if (!figures) {
    const absence = { why: "The recording lacks this kernel's workgroup size or register count.", how: "Record it again with rocprof-compute profile or wavetank profile." };
    return <Panel title="Occupancy" empty={lacksKernel(current) ?? absence} />;
  }
  const slots = Math.max(figures.max_waves_per_cu, before?.max_waves_per_cu ?? 0);
  return (
    <>
      <BaselineGap baseline={baseline} />
      <Stats stats={FIGURES.map(([name, text]) => ({ name, value: text(figures), baseline: before && text(before) }))} />
      <div class="chart-row pairs">
        {Object.keys(RESOURCES).map((resource) => {
          const [curve, earlier] = [current, baseline].map((side) => side?.detail?.occupancy_curves.find((each) => each.resource === resource));
          return curve && <Curve key={resource} curve={curve} before={earlier} figures={figures} slots={slots} />;
        })}
      </div>
    </>
  );
}
