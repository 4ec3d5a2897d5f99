// Zooming that lives in the URL, and that redraws only what depends on it while the reader drags.
import { DataZoomInsideComponent, DataZoomSliderComponent } from "echarts/components";
import { type ECharts, type EChartsCoreOption, use } from "echarts/core";
import { useRef } from "preact/hooks";
import { navigate, useParams } from "../../state";

use([DataZoomInsideComponent, DataZoomSliderComponent]);

/** The visible part of an axis, in percent. */
export type Range = [number, number];

function parse(text: string, axes: number): Range[] {
  const parts = text.split("_").map(Number);
  return Array.from({ length: axes }, (_, axis) => {
    const [start = NaN, end = NaN] = parts.slice(2 * axis);
    return start >= 0 && start < end && end <= 100 ? [start, end] : [0, 100];
  });
}

function encode(ranges: Range[]): string {
  return ranges.every(([start, end]) => start === 0 && end === 100) ? "" : ranges.flat().map((edge) => Number(edge.toFixed(7))).join("_");
}

/** The values that a range shows of an axis. */
export function visible([low, high]: Range, [start, end]: Range = [0, 100]): Range {
  return [low + ((high - low) * start) / 100, low + ((high - low) * end) / 100];
}

/** The chart's first `dataZoom`s must be one for each axis. */
export function useZoom(key: string, axes: number) {
  const text = useParams().get(key) ?? "";
  const seen = useRef({ text, jumps: 0 });
  if (seen.current.text !== text) seen.current = { text, jumps: seen.current.jumps + 1 };
  const ranges = parse(text, axes);

  const move = (scale: number, shift = 0) => {
    const moved = ranges.map(([start, end]): Range => {
      const span = Math.min(100, Math.max(1e-5, (end - start) * scale));
      const from = Math.min(100 - span, Math.max(0, (start + end - span) / 2 + shift * span));
      return [from, Math.min(100, from + span)];
    });
    navigate({ [key]: encode(moved) }, true);
  };
  const button = (name: string, face: string, action: () => void, disabled = !text) => (
    <button aria-label={name} title={name} disabled={disabled} onClick={action}>
      {face}
    </button>
  );

  return {
    ranges,
    /** Changes when the zoom is set from outside the chart, which then needs a new option. */
    jumps: seen.current.jumps,
    follow: (update: (ranges: Range[]) => EChartsCoreOption) => (_: unknown, chart: ECharts) => {
      const zooms = (chart.getOption().dataZoom as { start: number; end: number }[]).slice(0, axes);
      const now = zooms.map(({ start, end }): Range => [start, end]);
      chart.setOption(update(now));
      seen.current.text = encode(now);
      navigate({ [key]: seen.current.text }, true);
    },
    buttons: (
      <div class="segments" role="group" aria-label="Zoom">
        {axes === 1 && button("Earlier", "←", () => move(1, -0.5))}
        {axes === 1 && button("Later", "→", () => move(1, 0.5))}
        {button("Zoom in", "+", () => move(0.5), false)}
        {button("Zoom out", "−", () => move(2))}
        {button("Reset zoom", "Reset", () => navigate({ [key]: null }, true))}
      </div>
    ),
  };
}
