import { useMemo } from "preact/hooks";
import type { MemoryLevel, Precision } from "../data";
import { number } from "../format";
import type { Side, ViewProps } from "../selection";
import { navigate, useParam } from "../state";
import { useColors } from "../theme";
import { Chart } from "../ui/Chart";
import { Panel } from "../ui/Panel";
import { Segments, Select } from "../ui/controls";
import { kernelLabel, tallHeight } from "./charts/common";
import { useZoom } from "./charts/zoom";
import { CROWD, type Dot, LEVELS, PRECISIONS, type Traffic, rooflinePlot } from "./rooflinePlot";

function dotsOf(side: Side | null, isBaseline: boolean, precision: Precision | null): Dot[] {
  return (side?.group.kernels ?? []).flatMap((kernel) => {
    const chosen = kernel === side?.kernel;
    const points = chosen && side.dispatch && side.detail ? side.detail.points : kernel.points;
    const point = points.find((each) => each.precision === precision);
    if (!point || point.gflops <= 0) return [];
    return point.intensities.map(({ level, flops_per_byte }) => ({ kernel, chosen, isBaseline, level, intensity: flops_per_byte, gflops: point.gflops }));
  });
}

function trafficOf(side: Side | null, isBaseline: boolean, level: MemoryLevel): Traffic[] {
  const gb_per_s = side?.detail?.links.find((link) => link.unit === level)?.gb_per_s;
  return side?.kernel && gb_per_s ? [{ name: isBaseline ? "Baseline" : kernelLabel(side.kernel.name, 24), isBaseline, level, gb_per_s }] : [];
}

function precisionsOf(side: Side): Precision[] {
  const used = new Set(side.group.kernels.flatMap((kernel) => kernel.points.map((point) => point.precision)));
  return (Object.keys(PRECISIONS) as Precision[]).filter((precision) => used.has(precision));
}

export function Roofline({ current, baseline }: ViewProps) {
  const colors = useColors();
  const [levelText, setLevel] = useParam("level", "hbm");
  const [precisionText, setPrecision] = useParam("precision", "all");
  const zoom = useZoom("roof", 2);
  const used = useMemo(() => precisionsOf(current), [current]);
  const precision = used.find((each) => each === precisionText) ?? null;
  const level = (Object.keys(LEVELS) as MemoryLevel[]).find((each) => each === levelText) ?? null;
  const { roofline } = current.run;

  const { dots, traffic, plot } = useMemo(() => {
    const earlier = dotsOf(baseline, true, precision).filter((dot) => dot.chosen || baseline?.group !== current.group);
    const dots = [...dotsOf(current, false, precision), ...earlier].filter((dot) => !level || dot.level === level);
    const flat = precision ? [precision] : [...used, "fp32" as const];
    const before = baseline && baseline.run !== current.run ? baseline.run.roofline : null;
    const placed = (isBaseline: boolean) => dots.some((dot) => dot.chosen && dot.isBaseline === isBaseline);
    const traffic = [current, baseline].flatMap((side, place) => (placed(place > 0) ? [] : trafficOf(side, place > 0, level ?? "hbm")));
    return { dots, traffic, plot: rooflinePlot({ dots, traffic, roofline, before, level, flat, colors }) };
  }, [current, baseline, level, precision, colors]);
  const option = useMemo(() => plot.option(zoom.ranges), [plot, zoom.jumps]);

  const work = precision ? PRECISIONS[precision] : "floating-point";
  const unplaced = current.kernel && !dots.some((dot) => dot.chosen && !dot.isBaseline);
  const counted = current.kernel?.points.find((point) => point.precision === precision)?.gflops;
  const reason = counted ? `no ${level ? LEVELS[level].name : "memory"} traffic was counted for it` : `no ${work} work was counted for it`;
  const notes = [
    `Roofs are ${roofline.source === "peak" ? "theoretical peaks" : current.run.origin === "hardware" ? "measured" : "measured on the simulated GPU"}.`,
    dots.length ? "Scroll to zoom, drag to pan, click a point to choose its kernel." : "",
    dots.length > CROWD ? "Where points crowd, only the longest kernel's is drawn until you zoom in." : "",
    ...roofline.notes,
  ];
  const absence = { why: "This recording has no roofs to draw.", how: `${roofline.notes.join(" ")} Record it without --no-roof.` };
  return (
    <Panel
      title="Roofline"
      empty={!(roofline.bandwidths.length && roofline.rates.length) && absence}
      note={
        <>
          {unplaced && current.kernel && (
            <strong class="chart-caution">
              {kernelLabel(current.kernel.name)} has no point: {reason}.{counted ? " Try another level. " : traffic.length ? " A dashed slope shows its bandwidth. " : " "}
            </strong>
          )}
          {notes.join(" ")}
        </>
      }
      controls={
        <>
          <Select label="Precision" value={precision ?? "all"} onChange={setPrecision} options={[["all", "All floating point"], ...used.map((each) => [each, PRECISIONS[each]] as const)]} />
          <Segments label="Memory level" value={level ?? "all"} onChange={setLevel} options={[...Object.entries(LEVELS).map(([key, { name }]) => [key, name] as const), ["all", "All"]]} />
          {zoom.buttons}
        </>
      }
      csv={() => [
        ["kind", "run", "name", "precision", "level", "flops_per_byte", "gflops", "gb_per_s"],
        ...dots.map((dot) => ["kernel", dot.isBaseline ? "baseline" : "current", dot.kernel.name, precision ?? "all", dot.level, dot.intensity, dot.gflops, null]),
        ...traffic.map((it) => ["traffic", it.isBaseline ? "baseline" : "current", it.name, null, it.level, null, null, it.gb_per_s]),
        ...[current, ...(baseline ? [baseline] : [])].flatMap(({ run }, place) => [
          ...run.roofline.rates.map((roof) => ["roof", place ? "baseline" : "current", roof.source, roof.precision, null, null, roof.gflops, null]),
          ...run.roofline.bandwidths.map((roof) => ["roof", place ? "baseline" : "current", roof.source, null, roof.level, null, null, roof.gb_per_s]),
        ]),
      ]}
    >
      <Chart
        label={`Roofline with ${number(dots.length)} points`}
        option={option}
        height={tallHeight(215)}
        on={{
          datazoom: zoom.follow(plot.zoomed),
          click: ({ data }: { data?: { dot?: number } }) => {
            const dot = dots[data?.dot ?? -1];
            if (dot && !dot.isBaseline) navigate({ kernel: dot.kernel.index, dispatch: null });
          },
        }}
      />
    </Panel>
  );
}
