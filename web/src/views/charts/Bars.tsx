import { BarChart } from "echarts/charts";
import { use } from "echarts/core";
import { useMemo } from "preact/hooks";
import { useColors } from "../../theme";
import { Chart, tooltip } from "../../ui/Chart";

use([BarChart]);

export interface Bar {
  name: string;
  value: number | null;
  baseline: number | null;
  /** A place in the palette. */
  series: number;
  explanation?: string;
}

interface Props {
  label: string;
  bars: Bar[];
  format: (value: number | null) => string;
  /** Panels side by side agree on this, to end level. */
  rows?: number;
}

/** Named bars, each with the baseline's below it. */
export function Bars({ label, bars, format, rows = bars.length }: Props) {
  const colors = useColors();
  const compared = bars.some((bar) => bar.baseline !== null);
  const option = useMemo(() => {
    const series = (name: string, color: string, barWidth: number, text: string) => ({
      type: "bar",
      name,
      barWidth,
      barGap: "25%",
      barMinHeight: 1,
      itemStyle: { color, borderRadius: [0, 3, 3, 0] },
      label: { show: true, position: "right", color: text, fontSize: compared ? 11 : 12, formatter: ({ value }: { value: number }) => format(value) },
    });
    return {
      grid: { left: 4, right: 64, top: 4, bottom: 4 },
      xAxis: { type: "value", show: false, max: "dataMax" },
      yAxis: { type: "category", inverse: true, data: bars.map((bar) => bar.name), axisTick: { show: false }, axisLabel: { color: colors.text, interval: 0 } },
      tooltip: {
        formatter: ({ dataIndex }: { dataIndex: number }) => {
          const bar = bars[dataIndex] as Bar;
          return tooltip(bar.name, format(bar.value), ...(compared ? [`Baseline: ${format(bar.baseline)}`] : []), bar.explanation ?? "");
        },
      },
      series: [
        {
          ...series("Current", colors.accent, compared ? 12 : 17, colors.text),
          data: bars.map((bar) => ({ value: bar.value, itemStyle: { color: colors.series[bar.series] } })),
        },
        ...(compared ? [{ ...series("Baseline", colors.baseline, 7, colors.muted), data: bars.map((bar) => bar.baseline) }] : []),
      ],
    };
  }, [bars, format, colors]);
  return <Chart label={label} option={option} height={8 + rows * (compared ? 32 : 28)} />;
}
