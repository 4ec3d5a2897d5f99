import { GridComponent, LegendComponent, TooltipComponent } from "echarts/components";
import { type ECharts, type EChartsCoreOption, init, use } from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Colors, useColors } from "../theme";

// Each view registers the series and other components that it draws with.
use([SVGRenderer, GridComponent, LegendComponent, TooltipComponent]);

function chartTheme(colors: Colors) {
  const axis = {
    axisLine: { lineStyle: { color: colors.border } },
    axisTick: { lineStyle: { color: colors.border } },
    axisLabel: { color: colors.muted },
    nameTextStyle: { color: colors.muted },
    splitLine: { lineStyle: { color: colors.grid } },
  };
  return {
    color: colors.series,
    textStyle: { fontFamily: colors.font },
    legend: { textStyle: { color: colors.text }, inactiveColor: colors.border },
    tooltip: {
      confine: true,
      backgroundColor: colors.surface,
      borderColor: colors.border,
      textStyle: { color: colors.text, fontSize: 12 },
    },
    valueAxis: axis,
    logAxis: axis,
    categoryAxis: axis,
  };
}

/** What a tooltip's `formatter` must return: ECharts would take a string for HTML. */
export function tooltip(title: string, ...lines: string[]): HTMLElement {
  const element = (tag: string, textContent: string) => Object.assign(document.createElement(tag), { textContent });
  const box = document.createElement("div");
  box.className = "tip";
  box.append(element("strong", title), ...lines.map((line) => element("div", line)));
  return box;
}

interface Props {
  /** A new object redraws the chart, so memoise it. */
  option: EChartsCoreOption;
  /** What the chart shows, for screen readers. */
  label: string;
  height?: number;
  /** Handlers by ECharts' event name, such as `click` or `datazoom`. */
  on?: Record<string, (event: never, chart: ECharts) => void>;
}

export function Chart({ option, label, height = 320, on = {} }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const chart = useRef<ECharts | null>(null);
  const handlers = useRef(on);
  handlers.current = on;
  const colors = useColors();

  useLayoutEffect(() => {
    const made = init(element.current, chartTheme(colors), { renderer: "svg" });
    chart.current = made;
    for (const name of Object.keys(handlers.current)) {
      made.on(name, (event) => handlers.current[name]?.(event as never, made));
    }
    const observer = new ResizeObserver(() => {
      const box = element.current;
      if (box && (box.clientWidth !== made.getWidth() || box.clientHeight !== made.getHeight())) made.resize();
    });
    if (element.current) observer.observe(element.current);
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, [colors]);
  useLayoutEffect(() => chart.current?.setOption({ animation: false, ...option }, true), [option, colors]);

  return <div class="chart" ref={element} role="img" aria-label={label} style={{ height: `${height}px` }} />;
}
