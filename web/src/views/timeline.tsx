import { CustomChart } from "echarts/charts";
import { use } from "echarts/core";
import { useMemo } from "preact/hooks";
import { duration, number, plural, shorten } from "../format";
import type { ViewProps } from "../selection";
import { navigate, useParam } from "../state";
import { type Colors, useColors } from "../theme";
import { Chart, tooltip } from "../ui/Chart";
import { Panel } from "../ui/Panel";
import { Segments } from "../ui/controls";
import { kernelLabel } from "./charts/common";
import { type Range, useZoom, visible } from "./charts/zoom";
import { type Lane, type Piece, lanesOf, piecesOf } from "./timelineLanes";

use([CustomChart]);

const LEFT = 260;

interface Api {
  coord: (point: [number, number]) => [number, number];
}

/** With enough digits to tell apart the ticks of an axis that shows `span`. */
function instant(nanoseconds: number, span: number, end: number): string {
  const place = Math.min(3, Math.max(0, Math.floor(Math.log10(end) / 3)));
  const digits = Math.min(9, Math.max(0, Math.ceil(Math.log10((20 * 1000 ** place) / span))));
  return `${Number((nanoseconds / 1000 ** place).toFixed(digits))} ${["ns", "µs", "ms", "s"][place]}`;
}

function describe({ longest, count, start, end }: Piece) {
  if (count > 1) return tooltip(`${number(count)} in ${duration(end - start)}`, `The longest: ${shorten(longest.name, 160)}`, "Zoom in to tell them apart.");
  const { dispatch } = longest;
  const more = dispatch ? [`Dispatch ${dispatch.id}${dispatch.is_extrapolated ? ", extrapolated" : ""}`, dispatch.headline] : [];
  return tooltip(shorten(longest.name, 160), `${duration(end - start)}, from ${duration(start)}`, ...more);
}

function timelinePlot(lanes: Lane[], laneHeight: number, chosen: ViewProps["current"]["dispatch"], colors: Colors) {
  const extent: Range = [0, Math.max(1, ...lanes.map((lane) => lane.end))];
  let pieces: Piece[] = [];
  const renderItem = ({ dataIndex, coordSys: box }: { dataIndex: number; coordSys: { x: number; width: number } }, api: Api) => {
    const piece = pieces[dataIndex];
    if (!piece) return null;
    const [[from, middle], [to]] = [api.coord([piece.start, piece.lane]), api.coord([piece.end, piece.lane])];
    const x = Math.max(box.x, from);
    const room = Math.min(box.x + box.width, to) - x;
    const [width, height] = [Math.max(1.5, room > 5 ? room - 1 : room), laneHeight - 10];
    const { series, name, dispatch } = piece.longest;
    const outline = chosen && dispatch === chosen ? { stroke: colors.text, lineWidth: 2.5 } : {};
    const text = piece.count > 1 || width < 52 ? "" : lanes[piece.lane]?.isSummary ? (dispatch ? kernelLabel : shorten)(name, Math.floor(width / 7) - 1) : duration(piece.end - piece.start);
    return {
      type: "group",
      children: [
        { type: "rect", shape: { x, y: middle - height / 2, width, height, r: width > 6 ? 3 : 0 }, style: { fill: colors.series[series], opacity: lanes[piece.lane]?.isBaseline ? 0.55 : 1, ...outline } },
        ...(text ? [{ type: "text", x: x + 5, y: middle, z2: 1, style: { text, fill: colors.surface, fontSize: 11, fontWeight: 600, fontFamily: colors.font, verticalAlign: "middle" } }] : []),
      ],
      $mergeChildren: false,
    };
  };
  const zoomed = (ranges: Range[]) => {
    const [from, to] = visible(extent, ranges[0]);
    pieces = lanes.flatMap((lane, place) => piecesOf(lane, place, from, to));
    return {
      xAxis: { axisLabel: { hideOverlap: true, showMinLabel: from === 0, showMaxLabel: false, formatter: (at: number) => instant(at, to - from, to) } },
      series: [{ type: "custom", renderItem, progressive: 0, encode: { x: 0, y: 1 }, data: pieces.map((piece) => [piece.start, piece.lane]) }],
    };
  };
  const option = (ranges: Range[]) => {
    const { xAxis, series } = zoomed(ranges);
    const [start, end] = ranges[0] ?? [0, 100];
    const zoom = { start, end, filterMode: "none", minValueSpan: 10 };
    return {
      series,
      grid: { left: LEFT, right: 16, top: 26, bottom: 36, outerBoundsMode: "none" },
      xAxis: { type: "value", position: "top", min: 0, max: extent[1], splitNumber: 8, ...xAxis },
      yAxis: {
        type: "category",
        inverse: true,
        data: lanes.map((lane, place) => ({ value: place, textStyle: { color: lane.isSummary ? colors.text : colors.muted, fontWeight: lane.isSummary ? 600 : 400 } })),
        axisLabel: { interval: 0, formatter: (_: string, place: number) => lanes[place]?.name },
        axisTick: { show: false },
        splitLine: { show: true },
      },
      dataZoom: [
        { type: "inside", ...zoom },
        { type: "slider", ...zoom, bottom: 8, height: 18, showDataShadow: false, showDetail: false, brushSelect: false, borderColor: colors.border, fillerColor: `${colors.accent}33` },
      ],
      tooltip: { formatter: ({ dataIndex }: { dataIndex: number }) => (pieces[dataIndex] ? describe(pieces[dataIndex]) : "") },
    };
  };
  return { option, zoomed, pieceAt: (place: number) => pieces[place] };
}

export function Timeline({ current, baseline }: ViewProps) {
  const colors = useColors();
  const [gaps, setGaps] = useParam("gaps", "shown");
  const zoom = useZoom("time", 1);
  const lanes = useMemo(() => lanesOf(current, baseline, gaps === "closed"), [current.group, current.kernel, baseline?.group, baseline?.kernel, gaps]);
  const laneHeight = lanes.length > 8 ? 34 : 46;
  const plot = useMemo(() => timelinePlot(lanes, laneHeight, current.dispatch, colors), [lanes, current.dispatch, colors]);
  const option = useMemo(() => plot.option(zoom.ranges), [plot, zoom.jumps]);

  const summaries = lanes.filter((lane) => lane.isSummary);
  const spans = summaries.filter((lane) => !lane.isBaseline).flatMap((lane) => lane.spans);
  const dispatches = spans.filter((span) => span.dispatch).length;
  const copies = current.run.origin === "hardware" ? ". A recording from hardware has no copies, and its gaps include the profiler's own work" : ` and ${plural(spans.length - dispatches, "copy", "copies")}`;
  const absence = { why: "The recording has no timestamps.", how: "Keep timestamps.csv in the workload folder, or record it again." };
  return (
    <Panel
      title="Timeline"
      empty={!spans.length && absence}
      note={`${plural(dispatches, "dispatch", "dispatches")}${copies}. Scroll to zoom, drag to pan, click a dispatch to choose it.`}
      controls={
        <>
          <Segments
            label="Idle time"
            value={gaps}
            onChange={setGaps}
            options={[
              ["shown", "As recorded"],
              ["closed", "Without gaps"],
            ]}
          />
          {zoom.buttons}
        </>
      }
      csv={() => [
        ["run", "lane", "dispatch_id", "name", "start_ns", "duration_ns"],
        ...summaries.flatMap((lane) => lane.spans.map((span) => [lane.isBaseline ? "baseline" : "current", lane.name, span.dispatch?.id, span.name, span.start, span.end - span.start])),
      ]}
    >
      <Chart
        label="Timeline of dispatches and copies"
        option={option}
        height={62 + lanes.length * laneHeight}
        on={{
          datazoom: zoom.follow(plot.zoomed),
          click: ({ dataIndex }: { dataIndex: number }) => {
            const piece = plot.pieceAt(dataIndex);
            const dispatch = piece && !lanes[piece.lane]?.isBaseline && piece.longest.dispatch;
            if (dispatch) navigate({ kernel: dispatch.kernel, dispatch: dispatch.id });
          },
        }}
      />
    </Panel>
  );
}
