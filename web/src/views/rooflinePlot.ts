// The roofline as an ECharts option. Its axes hold logarithms, so that zooming is even across the decades.
import { CustomChart, ScatterChart } from "echarts/charts";
import { use } from "echarts/core";
import type { Kernel, MemoryLevel, Precision, Roofline } from "../data";
import { compact, duration, number, shorten } from "../format";
import type { Colors } from "../theme";
import { tooltip } from "../ui/Chart";
import { kernelLabel } from "./charts/common";
import { type Box, TRIED, placeNames } from "./charts/names";
import { type Range, visible } from "./charts/zoom";

use([CustomChart, ScatterChart]);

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

/** The bandwidth of a kernel that has no point. With arithmetic, its point would lie on this slope. */
export interface Traffic {
  name: string;
  isBaseline: boolean;
  level: MemoryLevel;
  gb_per_s: number;
}

interface Inputs {
  dots: Dot[];
  traffic: Traffic[];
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

type Coord = (point: Range) => Range;

const log = Math.log10;
const FAR = 30;
/** The most dots that are drawn at once. */
export const CROWD = 800;
const at = (dot: Dot): Range => [log(dot.intensity), log(dot.gflops)];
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
function drawRoofs(roofs: Roof[], colors: Colors, box: Box, coord: Coord) {
  const [right, bottom] = [box.x + box.width, box.y + box.height];
  const text = (roof: Roof, more: object) => ({ text: roof.label, fill: roof.color, fontSize: 11.5, fontFamily: colors.font, ...more });
  const children: object[] = [];
  const taken: Box[] = [];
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
    const cover = (from: number, to: number, above: number) => {
      for (let x = from; x < to; x += 12) taken.push({ x, y: yAt(x + 12) - above, width: 12, height: above - 12 * slope });
    };
    cover(x1, x2, 1);
    if (slope) {
      const [height, stretch] = [yAt(box.x), Math.hypot(1, slope)];
      const run = (7.4 * roof.label.length) / stretch;
      const x = Math.max(x1 + 16, ...slopeNames.filter((other) => Math.abs(other.height - height) < 17 * stretch).map((other) => other.end));
      slopeNames.push({ height, end: x + run + 8 });
      cover(x, Math.min(x2, x + run), 20 * stretch);
      if (x2 - x > 60) children.push({ type: "text", x, y: yAt(x) - 2 * stretch, rotation: -Math.atan(slope), z2: 1, style: text(roof, { verticalAlign: "bottom", fontWeight: 600, backgroundColor: colors.surface, padding: [0, 2], lineHeight: 14 }) });
    } else {
      const y = Math.max(ay, freeY);
      freeY = y + 14;
      children.push({ type: "line", shape: { x1: right, y1: ay, x2: right + 10, y2: y }, style: { stroke: colors.baseline } });
      children.push({ type: "text", x: right + 13, y, style: text(roof, { verticalAlign: "middle" }) });
    }
  }
  return { children, taken };
}

/** The chosen kernel is named first, then its baseline, then the others by time. A line joins each baseline to its kernel. */
function drawNames(dots: Dot[], colors: Colors, box: Box, taken: Box[], coord: Coord) {
  const rank = (dot: Dot) => (dot.chosen ? Number(dot.isBaseline) : 2);
  const once = new Map<Kernel, Dot>();
  for (const dot of [...dots].sort((a, b) => rank(a) - rank(b))) if ((dot.chosen || !dot.isBaseline) && !once.has(dot.kernel)) once.set(dot.kernel, dot);
  const named = [...once.values()].slice(0, TRIED);
  const now = dots.filter((dot) => dot.chosen && !dot.isBaseline);
  const names = named.map((dot) => ({
    at: coord(at(dot)),
    text: dot.isBaseline ? `Baseline${dot.kernel.name === now[0]?.kernel.name ? "" : `: ${kernelLabel(dot.kernel.name, 30)}`}` : kernelLabel(dot.kernel.name, dot.chosen ? 44 : 30),
    font: `${dot.chosen ? "600 12px" : "11px"} ${colors.font}`,
    color: dot.chosen && !dot.isBaseline ? colors.text : colors.muted,
    needed: dot.chosen,
  }));
  const moves = now.flatMap((dot) =>
    dots.filter((old) => old.chosen && old.isBaseline && old.level === dot.level).map((old) => {
      const [[x1, y1], [x2, y2]] = [coord(at(old)), coord(at(dot))];
      return { type: "line", shape: { x1, y1, x2, y2 }, style: { stroke: colors.muted, lineDash: [2, 3] } };
    }),
  );
  return [...moves, ...placeNames(names, dots.map((dot) => coord(at(dot))), taken, box, colors)];
}

/** Of a crowd, the longest kernel's dot in each cell of a grid, which grows coarser until few enough are left. */
function thinned(dots: Dot[], xs: Range, ys: Range): Dot[] {
  let kept = dots;
  for (let cells = 128; kept.length > CROWD; cells /= 2) {
    const seen = new Set<string>();
    const cell = (value: number, [low, high]: Range) => Math.floor((cells * (value - low)) / (high - low));
    kept = kept.filter((dot) => {
      const key = `${dot.level} ${dot.isBaseline} ${cell(at(dot)[0], xs)} ${cell(at(dot)[1], ys)}`;
      return dot.chosen || (!seen.has(key) && seen.add(key));
    });
  }
  return kept;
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
  const top = own.find((roof) => roof.to[0] === FAR)?.to[1] ?? FAR;
  const slopes = inputs.traffic.map(({ name, isBaseline, level, gb_per_s }): Roof => ({
    from: [-FAR, log(gb_per_s) - FAR],
    to: [top - log(gb_per_s), top],
    label: `${name} moves ${number(gb_per_s)} GB/s of ${LEVELS[level].name}`,
    color: isBaseline ? colors.muted : colors.text,
    strong: !isBaseline,
    dashed: true,
  }));
  const roofs = [...own, ...(differs ? roofsOf(before, inputs, true) : []), ...slopes];
  const corners = roofs.flatMap((roof) => [roof.from, roof.to]).filter((point) => point.every((part) => Math.abs(part) < FAR / 2));
  const extent = (axis: 0 | 1, below: number, above: number): Range => {
    const low = dots.reduce((low, dot) => Math.min(low, at(dot)[axis] - 0.3), Math.min(...corners.map((point) => point[axis] - below)));
    const high = dots.reduce((high, dot) => Math.max(high, at(dot)[axis] + 0.3), Math.max(...corners.map((point) => point[axis] + above)));
    return Number.isFinite(low + high) ? [low, high] : [-2, 5];
  };
  const [across, up] = [extent(0, 1.5, 0.8), extent(1, 2, 0.3)];
  const levels = [...new Set(dots.map((dot) => dot.level))];
  const places = new Map(dots.map((dot, place) => [dot, place]));

  const zoomed = (ranges: Range[]) => {
    const [xs, ys] = [visible(across, ranges[0]), visible(up, ranges[1])];
    const inside = (value: number, [low, high]: Range) => value >= low && value <= high;
    const shown = thinned(dots.filter((dot) => inside(at(dot)[0], xs) && inside(at(dot)[1], ys)), xs, ys);
    const datum = (dot: Dot) => {
      const color = dot.isBaseline ? colors.surface : colors.series[LEVELS[dot.level].series];
      const border = dot.isBaseline ? colors.muted : dot.chosen ? colors.text : colors.surface;
      return {
        dot: places.get(dot),
        value: at(dot),
        symbol: LEVELS[dot.level].symbol,
        symbolSize: dot.chosen ? (dot.isBaseline ? 18 : 14) : dots.length > 40 ? 8 : 11,
        itemStyle: { color, borderColor: border, borderWidth: dot.chosen ? 2 : 1, opacity: dot.chosen ? 1 : 0.85 },
      };
    };
    const scatter = (name: string, z: number, keep: (dot: Dot) => boolean, symbol: string, itemStyle: object) => ({
      type: "scatter",
      id: name,
      name,
      z,
      symbol,
      itemStyle,
      data: shown.filter(keep).map(datum),
    });
    const renderItem = ({ coordSys: box }: { coordSys: Box }, { coord }: { coord: Coord }) => {
      const { children, taken } = drawRoofs(roofs, colors, box, coord);
      // ECharts reuses elements by their places, and would keep what a child leaves unsaid.
      return { type: "group", children: [...children, ...drawNames(shown, colors, box, taken, coord)].map((child) => ({ x: 0, y: 0, rotation: 0, z2: 0, ...child })) };
    };
    return {
      xAxis: ticks(xs),
      yAxis: ticks(ys),
      series: [
        { type: "custom", id: "roofs", silent: true, data: [[0, 0]], renderItem },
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
      grid: { left: 66, right: 24 + 6.8 * longestName, top: 12, bottom: 44, outerBoundsMode: "none" },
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
