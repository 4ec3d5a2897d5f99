// The roofline as an ECharts option. Its axes hold logarithms, so that zooming is even across the decades.
import { CustomChart, ScatterChart } from "echarts/charts";
import { use } from "echarts/core";
import { LabelLayout } from "echarts/features";
import type { Kernel, MemoryLevel, Precision, Roofline } from "../data";
import { compact, duration, number, shorten } from "../format";
import type { Colors } from "../theme";
import { tooltip } from "../ui/Chart";
import { kernelLabel } from "./charts/common";
import { type Range, visible } from "./charts/zoom";

use([CustomChart, ScatterChart, LabelLayout]);

export const LEVELS: Record<MemoryLevel, { name: string; symbol: string; series: number }> = {
  hbm: { name: "HBM", symbol: "circle", series: 0 },
  l2: { name: "L2", symbol: "rect", series: 1 },
  l1: { name: "L1", symbol: "triangle", series: 2 },
  lds: { name: "LDS", symbol: "diamond", series: 3 },
};

export const PRECISIONS: Record<Precision, string> = {
  fp16: "FP16",
  fp32: "FP32",
  fp64: "FP64",
  matrix_f6_f4: "MFMA F6/F4",
  matrix_f8: "MFMA F8",
  matrix_f16: "MFMA F16",
  matrix_bf16: "MFMA BF16",
  matrix_f32: "MFMA F32",
  matrix_f64: "MFMA F64",
  matrix_i8: "MFMA I8",
};

export interface Dot {
  kernel: Kernel;
  chosen: boolean;
  isBaseline: boolean;
  level: MemoryLevel;
  intensity: number;
  gflops: number;
}

interface Inputs {
  dots: Dot[];
  roofline: Roofline;
  before: Roofline | null;
  level: MemoryLevel | null;
  /** The precisions whose roofs are drawn. */
  flat: Precision[];
  colors: Colors;
}

/** A straight line between two points of the plot. */
interface Roof {
  from: Range;
  to: Range;
  label: string;
  color: string;
  strong: boolean;
  dashed: boolean;
}

interface Canvas {
  coordSys: { x: number; y: number; width: number; height: number };
}

const log = Math.log10;
const NAMED = 8;
const FAR = 30;
const rate = (gflops: number) => (gflops >= 1000 ? `${number(gflops / 1000)} TFLOP/s` : `${number(gflops)} GFLOP/s`);

function roofsOf(roofline: Roofline, { level, flat, colors }: Inputs, dashed: boolean): Roof[] {
  const rates = roofline.rates.filter((roof) => flat.includes(roof.precision) && roof.gflops > 0).sort((a, b) => b.gflops - a.gflops);
  const slopes = roofline.bandwidths.filter((roof) => roof.gb_per_s > 0 && (!dashed || roof.level === (level ?? "hbm")));
  const top = rates[0] ? log(rates[0].gflops) : FAR;
  const steepest = log(Math.max(1, ...slopes.map((roof) => roof.gb_per_s)));
  const prefix = dashed ? "Baseline " : "";
  return [
    ...slopes.map(({ level: own, gb_per_s }): Roof => ({
      from: [-FAR, log(gb_per_s) - FAR],
      to: [top - log(gb_per_s), top],
      label: `${prefix}${LEVELS[own].name} ${number(gb_per_s)} GB/s`,
      color: dashed ? colors.muted : (colors.series[LEVELS[own].series] ?? ""),
      strong: !dashed && (!level || own === level),
      dashed,
    })),
    ...rates.map(({ precision, gflops }): Roof => ({
      from: [log(gflops) - steepest, log(gflops)],
      to: [FAR, log(gflops)],
      label: `${prefix}${PRECISIONS[precision]} ${rate(gflops)}`,
      color: dashed ? colors.muted : colors.text,
      strong: false,
      dashed,
    })),
  ];
}

/** Flat roofs are named in the right margin, and sloping ones along their visible part; names that would collide move on. */
function drawRoofs(roofs: Roof[], colors: Colors, { coordSys: box }: Canvas, { coord }: { coord: (point: Range) => Range }) {
  const [right, bottom] = [box.x + box.width, box.y + box.height];
  const text = (roof: Roof, more: object) => ({ text: roof.label, fill: roof.color, fontSize: 11.5, fontFamily: colors.font, ...more });
  const children: object[] = [];
  let freeY = box.y - 6;
  const slopeNames: { height: number; end: number }[] = [];
  for (const roof of [...roofs].sort((a, b) => b.from[1] - a.from[1])) {
    const [[ax, ay], [bx, by]] = [coord(roof.from), coord(roof.to)];
    const slope = (by - ay) / (bx - ax);
    const yAt = (x: number) => ay + (x - ax) * slope;
    const x1 = Math.max(ax, box.x, slope ? ax + (bottom - ay) / slope : -Infinity);
    const x2 = Math.min(bx, right, slope ? ax + (box.y - ay) / slope : Infinity);
    if (x1 >= x2 || (!slope && (ay < box.y || ay > bottom))) continue;
    const style = { stroke: roof.color, lineWidth: roof.strong ? 2.5 : 1.2, lineDash: roof.dashed ? [5, 4] : undefined };
    children.push({ type: "line", shape: { x1, y1: yAt(x1), x2, y2: yAt(x2) }, style });
    if (slope) {
      const height = yAt(box.x);
      const x = Math.max(x1 + 16, ...slopeNames.filter((other) => Math.abs(other.height - height) < 17).map((other) => other.end));
      slopeNames.push({ height, end: x + 7 * roof.label.length });
      if (x2 - x > 60) children.push({ type: "text", x, y: yAt(x) - 3, rotation: -Math.atan(slope), z2: 1, style: text(roof, { verticalAlign: "bottom", fontWeight: 600, stroke: colors.surface, lineWidth: 3 }) });
    } else {
      const y = Math.max(ay, freeY);
      freeY = y + 14;
      children.push({ type: "line", shape: { x1: right, y1: ay, x2: right + 10, y2: y }, style: { stroke: colors.baseline } });
      children.push({ type: "text", x: right + 13, y, style: text(roof, { verticalAlign: "middle" }) });
    }
  }
  return { type: "group", children };
}

function ticks([low, high]: Range) {
  const steps = high - low > 3.5 ? [1] : high - low > 0.8 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9];
  const decades = Array.from({ length: Math.ceil(high) - Math.floor(low) + 1 }, (_, n) => Math.floor(low) + n);
  const near = decades.flatMap((decade) => steps.map((step) => decade + log(step))).filter((tick) => tick >= low && tick <= high);
  const customValues = near.length > 1 ? near : [low, (low + high) / 2, high];
  return { axisLabel: { customValues, formatter: (tick: number) => compact(Number((10 ** tick).toPrecision(3))) }, axisTick: { customValues } };
}

export function rooflinePlot(inputs: Inputs) {
  const { dots, roofline, before, colors } = inputs;
  const own = roofsOf(roofline, inputs, false);
  const differs = before && JSON.stringify([before.rates, before.bandwidths]) !== JSON.stringify([roofline.rates, roofline.bandwidths]);
  const roofs = [...own, ...(differs ? roofsOf(before, inputs, true) : [])];
  const corners = roofs.flatMap((roof) => [roof.from, roof.to]).filter((point) => point.every((part) => Math.abs(part) < FAR / 2));
  const at = (dot: Dot): Range => [log(dot.intensity), log(dot.gflops)];
  const extent = (axis: 0 | 1, below: number, above: number): Range => {
    const low = Math.min(...corners.map((point) => point[axis] - below), ...dots.map((dot) => at(dot)[axis] - 0.3));
    const high = Math.max(...corners.map((point) => point[axis] + above), ...dots.map((dot) => at(dot)[axis] + 0.3));
    return Number.isFinite(low + high) ? [low, high] : [-2, 5];
  };
  const [across, up] = [extent(0, 1.5, 0.8), extent(1, 2, 0.3)];
  const levels = [...new Set(dots.map((dot) => dot.level))];

  const zoomed = (ranges: Range[]) => {
    const [xs, ys] = [visible(across, ranges[0]), visible(up, ranges[1])];
    const inside = (value: number, [low, high]: Range) => value >= low && value <= high;
    const shown = dots.filter((dot) => inside(at(dot)[0], xs) && inside(at(dot)[1], ys));
    const named = new Set(shown.filter((dot) => !dot.isBaseline && dot.level === levels[0]).slice(0, NAMED));
    const datum = (dot: Dot, place: number) => {
      const isNamed = named.has(dot) || (dot.chosen && dot === shown.find((each) => each.chosen && each.isBaseline === dot.isBaseline));
      const color = dot.isBaseline ? colors.surface : colors.series[LEVELS[dot.level].series];
      const border = dot.isBaseline ? colors.muted : dot.chosen ? colors.text : colors.surface;
      const across = (at(dot)[0] - xs[0]) / (xs[1] - xs[0]);
      return {
        dot: place,
        value: at(dot),
        symbol: LEVELS[dot.level].symbol,
        symbolSize: dot.chosen ? (dot.isBaseline ? 18 : 14) : dots.length > 40 ? 8 : 11,
        itemStyle: { color, borderColor: border, borderWidth: dot.chosen ? 2 : 1, opacity: dot.chosen ? 1 : 0.85 },
        label: {
          show: isNamed,
          position: dot.isBaseline ? "top" : across > 0.8 ? [8, 16] : [12, 12],
          align: dot.isBaseline ? "center" : across > 0.8 ? "right" : "left",
          formatter: () => (dot.isBaseline ? "Baseline" : kernelLabel(dot.kernel.name, dot.chosen ? 44 : 34)),
          color: dot.chosen && !dot.isBaseline ? colors.text : colors.muted,
          fontWeight: dot.chosen ? 600 : 400,
          fontSize: dot.chosen ? 12 : 11,
          textBorderColor: colors.surface,
          textBorderWidth: 3,
        },
      };
    };
    const data = dots.map(datum);
    const scatter = (name: string, z: number, keep: (dot: Dot) => boolean, symbol: string, itemStyle: object) => ({
      type: "scatter",
      id: name,
      name,
      z,
      symbol,
      itemStyle,
      labelLayout: { hideOverlap: true },
      data: data.filter((each) => keep(dots[each.dot] as Dot)),
    });
    return {
      xAxis: ticks(xs),
      yAxis: ticks(ys),
      series: [
        { type: "custom", id: "roofs", silent: true, data: [[0, 0]], renderItem: (canvas: Canvas, api: never) => drawRoofs(roofs, colors, canvas, api) },
        ...levels.map((level) => scatter(LEVELS[level].name, 4, (dot) => !dot.isBaseline && !dot.chosen && dot.level === level, LEVELS[level].symbol, { color: colors.series[LEVELS[level].series] })),
        scatter("Baseline", 3, (dot) => dot.isBaseline, "circle", { color: colors.surface, borderColor: colors.muted, borderWidth: 1.5 }),
        scatter("Chosen", 5, (dot) => dot.chosen && !dot.isBaseline, "circle", {}),
      ],
    };
  };

  const option = (ranges: Range[]) => {
    const { xAxis, yAxis, series } = zoomed(ranges);
    const axis = (name: string, [min, max]: Range, nameGap: number) => ({ type: "value", name, min, max, nameGap, nameLocation: "middle", axisLine: { onZero: false } });
    const longestName = Math.max(0, ...roofs.filter((roof) => roof.to[0] === FAR).map((roof) => roof.label.length));
    return {
      series,
      grid: { left: 60, right: 24 + 6.8 * longestName, top: 12, bottom: 44, outerBoundsMode: "none" },
      legend: { right: 0, bottom: 44, orient: "vertical", itemWidth: 12, itemHeight: 12, selectedMode: false, data: [...levels.map((level) => LEVELS[level].name), ...(dots.some((dot) => dot.isBaseline) ? ["Baseline"] : [])] },
      xAxis: { ...axis("Arithmetic intensity (FLOP/byte)", across, 28), ...xAxis },
      yAxis: { ...axis("Performance (GFLOP/s)", up, 44), ...yAxis },
      dataZoom: ranges.map(([start, end], place) => ({ type: "inside", [place ? "yAxisIndex" : "xAxisIndex"]: 0, filterMode: "none", minSpan: 0.5, start, end })),
      tooltip: {
        formatter: ({ data }: { data: { dot: number } }) => {
          const dot = dots[data.dot] as Dot;
          const figures = `${rate(dot.gflops)} at ${number(dot.intensity)} FLOP per byte of ${LEVELS[dot.level].name}`;
          return tooltip(`${dot.isBaseline ? "Baseline: " : ""}${shorten(dot.kernel.name, 160)}`, figures, `Mean time ${duration(dot.kernel.mean_ns)}`, dot.kernel.headline);
        },
      },
    };
  };
  return { option, zoomed };
}
