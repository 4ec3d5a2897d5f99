import { BarChart, HeatmapChart, LineChart } from "echarts/charts";
import { VisualMapContinuousComponent } from "echarts/components";
import { use } from "echarts/core";
import { useMemo } from "preact/hooks";
import { compact, precise } from "../format";
import type { Side, ViewProps } from "../selection";
import { useParam } from "../state";
import { type Colors, useColors, useTheme } from "../theme";
import { Chart, tooltip } from "../ui/Chart";
import { Panel } from "../ui/Panel";
import { Select } from "../ui/controls";
import { BaselineGap } from "./charts/common";

use([BarChart, HeatmapChart, LineChart, VisualMapContinuousComponent]);

/** One figure of every channel. */
interface Measure {
  key: string;
  name: string;
  unit: string;
  values: (number | null)[];
}

const ACROSS = 16;

/** A table of quartiles gives its median, and any other gives each column. */
function measuresOf(side: Side | null): Measure[] {
  const tables = side?.blocks.flatMap((block) => block.tables.filter((table) => table.per_channel)) ?? [];
  const measures = tables.flatMap(({ name, columns, rows }) =>
    columns.flatMap((column, place) => {
      if (columns.includes("Median") && column !== "Median") return [];
      const key = `${rows[0]?.key.split(".")[1] ?? name}.${place}`;
      const title = column === "Median" ? name.replace(/ \((pct|Cycles|per normUnit)\)| per normUnit/, "") : column;
      return [{ key, name: title, unit: rows[0]?.unit ?? "", values: rows.map((row) => row.cells[place]?.value ?? null) }];
    }),
  );
  return measures.filter((measure) => measure.values.some((value) => value !== null));
}

function heatMap({ name, unit, values }: Measure, top: number, colors: Colors, dark: boolean) {
  const rows = Array.from({ length: Math.ceil(values.length / ACROSS) }, (_, row) => `${row * ACROSS}–${Math.min(values.length, (row + 1) * ACROSS) - 1}`);
  const plain = { type: "category", axisLine: { show: false }, axisTick: { show: false } };
  return {
    grid: { left: 84, right: 76, top: 22, bottom: 4, outerBoundsMode: "none" },
    xAxis: { ...plain, position: "top", data: Array.from({ length: ACROSS }, (_, place) => `+${place}`) },
    yAxis: { ...plain, inverse: true, data: rows, name: "Channels", nameLocation: "middle", nameGap: 66, axisLabel: { interval: 0 } },
    visualMap: { min: 0, max: top, right: 8, top: "middle", itemWidth: 12, itemHeight: Math.min(120, 26 * rows.length), text: [compact(top), "0"], textStyle: { color: colors.muted }, inRange: { color: colors.heat } },
    tooltip: { formatter: ({ dataIndex }: { dataIndex: number }) => tooltip(`Channel ${dataIndex}`, `${name}: ${precise(values[dataIndex])} ${unit}`) },
    series: {
      type: "heatmap",
      itemStyle: { borderColor: colors.surface, borderWidth: 2, borderRadius: 4 },
      label: { show: true, fontSize: 11, formatter: ({ dataIndex }: { dataIndex: number }) => compact(values[dataIndex]) },
      data: values.map((value, channel) => ({
        value: [channel % ACROSS, Math.floor(channel / ACROSS), value],
        label: { color: (value ?? 0) > top * (dark ? 0.6 : 0.78) === dark ? "#111" : "#fff" },
      })),
    },
  };
}

function profile({ name, unit, values }: Measure, before: Measure | undefined, colors: Colors) {
  const channels = Array.from({ length: Math.max(values.length, before?.values.length ?? 0) }, (_, channel) => channel);
  return {
    grid: { left: 84, right: 76, top: 28, bottom: 40, outerBoundsMode: "none" },
    legend: { show: Boolean(before), top: 0, right: 76 },
    xAxis: { type: "category", data: channels, name: "Channel", nameLocation: "middle", nameGap: 26, axisLabel: { interval: channels.length > 32 ? 7 : 0 } },
    yAxis: { type: "value", name: unit, splitNumber: 3, axisLabel: { formatter: compact } },
    tooltip: {
      trigger: "axis",
      formatter: ([hit]: { dataIndex: number }[]) => {
        const channel = hit?.dataIndex ?? 0;
        return tooltip(`Channel ${channel}`, `${name}: ${precise(values[channel])} ${unit}`, ...(before ? [`Baseline: ${precise(before.values[channel])}`] : []));
      },
    },
    series: [
      { type: "bar", name: "Current", data: values, barCategoryGap: "25%" },
      ...(before ? [{ type: "line", name: "Baseline", step: "middle", symbol: "none", color: colors.text, lineStyle: { type: "dashed", width: 1.5 }, data: before.values }] : []),
    ],
  };
}

export function Channels({ current, baseline }: ViewProps) {
  const [colors, dark] = [useColors(), useTheme() === "dark"];
  const [key, setKey] = useParam("channel", "requests.2");
  const view = useMemo(() => {
    const measures = measuresOf(current);
    const now = measures.find((measure) => measure.key === key) ?? measures[0];
    if (!now) return null;
    const before = measuresOf(baseline).find((measure) => measure.key === now.key);
    const all = [...now.values, ...(before?.values ?? [])].map((value) => value ?? 0);
    // The scale reaches at least twice the mean, so that an even load does not look hot.
    const top = now.unit === "%" ? 100 : Math.max(...all, (2 * all.reduce((sum, value) => sum + value, 0)) / all.length) || 1;
    const maps = [now, ...(before ? [before] : [])].map((measure) => ({ rows: Math.ceil(measure.values.length / ACROSS), option: heatMap(measure, top, colors, dark) }));
    return { measures, now, before, maps, profile: profile(now, before, colors) };
  }, [current, baseline, key, colors]);
  if (!view) {
    const absence = { why: "The recording has no counters of single L2 channels.", how: "Record with all counters, or simulate the program with wavetank profile." };
    return <Panel title="L2 channels" empty={current.missing ?? absence} />;
  }
  const { measures, now, before, maps } = view;
  const uneven = current.detail?.diagnosis?.findings.find((finding) => finding.kind === "uneven_l2_channels");
  const heading = `${now.name} (${now.unit})`;
  const csv = () => [["channel", heading, ...(before ? ["baseline"] : [])], ...now.values.map((value, channel) => [channel, value, ...(before ? [before.values[channel]] : [])])];
  return (
    <>
      <BaselineGap baseline={baseline} />
      <Panel
        title="L2 channels"
        csv={csv}
        controls={<Select label="Figure" value={now.key} onChange={setKey} options={measures.map((measure) => [measure.key, measure.name])} />}
        note={
          <>
            {uneven && <strong class="chart-caution">{uneven.detail} </strong>}
            {heading}. Addresses are dealt out over the channels, so one even colour is good, and a few hot cells mean that a stride keeps hitting the same ones.
          </>
        }
      >
        {maps.map(({ rows, option }, place) => (
          <>
            {place > 0 && <h3 class="chart-subtitle">Baseline, on the same scale</h3>}
            <Chart label={`${place ? "Baseline's heat" : "Heat"} map of ${now.name}`} option={option} height={26 + rows * (rows > 4 ? (before ? 22 : 28) : 48)} />
          </>
        ))}
      </Panel>
      <Panel title="Channel by channel" csv={csv}>
        <Chart label={`${now.name} by channel`} option={view.profile} height={180} />
      </Panel>
    </>
  );
}
