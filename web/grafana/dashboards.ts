// Writes the dashboards into the folder given as the argument.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv } from "node:process";

import { ScaleDistribution, ScaleDistributionConfigBuilder, VisibilityMode } from "@grafana/grafana-foundation-sdk/common";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import * as xychart from "@grafana/grafana-foundation-sdk/xychart";

import { OF_KERNEL, OF_WORKLOAD, SOURCE, bars, board, chosen, kernels, listing, sql, variable, workloads } from "./parts";

function change(now: string, before: string): string {
  return `100 * (${now} - ${before}) / NULLIF(abs(${before}), 0) AS "Change"`;
}

const topKernels = board("top-kernels", "top kernels")
  .withPanel(
    bars(
      "Share of the time",
      `SELECT kernel_id || ': ' || substr(kernel, 1, 80) AS "Kernel", percent AS "Share"
       FROM kernels WHERE ${OF_WORKLOAD} ORDER BY kernel_id LIMIT 10`,
    ),
  )
  .withPanel(
    listing(
      "Kernels",
      `SELECT kernel AS "Kernel", dispatches AS "Dispatches", total_ns AS "Total time", mean_ns AS "Mean time",
       percent AS "Share", verdict AS "Verdict"
       FROM kernels WHERE ${OF_WORKLOAD} ORDER BY kernel_id LIMIT 1000`,
    ),
  );

const speedOfLight = board("speed-of-light", "speed of light")
  .withVariable(kernels())
  .withPanel(
    listing("Verdict", `SELECT verdict AS "Verdict", mean_ns AS "Mean time" FROM kernels WHERE ${OF_KERNEL}`).height(4),
  )
  .withPanel(
    bars(
      "Each unit's share of its peak",
      `SELECT metric_name AS "Unit", percent_of_peak AS "Of peak"
       FROM metrics WHERE ${OF_KERNEL} AND metric LIKE 'unit.%' ORDER BY COALESCE(percent_of_peak, 0) DESC, metric`,
    ),
  )
  .withPanel(
    listing(
      "System speed of light",
      `SELECT metric_name AS "Metric", value AS "Value", unit AS "Unit", peak AS "Peak", percent_of_peak AS "Of peak"
       FROM metrics WHERE ${OF_KERNEL} AND metric LIKE 'sol.%' ORDER BY COALESCE(percent_of_peak, -1) DESC, metrics.metric`,
    ).height(18),
  );

/** The ceilings are the same for all of a workload's kernels. */
const OF_FIRST_KERNEL = `${OF_WORKLOAD} AND kernel_id = 0`;

function ceilings(name: string, label: string, prefix: string, usual: string) {
  return variable(
    name,
    label,
    `SELECT substr(metric, ${prefix.length + 1}) AS __value, metric_name AS __text
     FROM metrics WHERE ${OF_FIRST_KERNEL} AND metric LIKE '${prefix}%' ORDER BY metric <> '${prefix}${usual}', metric`,
  );
}

const POINTS = `FROM metrics AS rate JOIN metrics AS intensity USING (workload_id, kernel_id)
  WHERE ${OF_WORKLOAD} AND rate.metric = 'roofline.gflops' AND rate.value > 0
  AND intensity.metric = 'roofline.intensity.' || ${chosen("level")}
  ORDER BY kernel_id`;

const roofline = board("roofline", "roofline")
  .withVariable(ceilings("level", "Memory level", "roofline.bandwidth.", "hbm"))
  .withVariable(ceilings("precision", "Precision of the roof", "roofline.rate.", "fp32"))
  .withPanel(
    new xychart.PanelBuilder()
      .title("GFLOP/s against FLOP/B")
      .datasource(SOURCE)
      .span(24)
      .height(18)
      .mapping(xychart.SeriesMapping.Auto)
      .series([new xychart.XYSeriesConfigBuilder()])
      .scaleDistribution(new ScaleDistributionConfigBuilder().type(ScaleDistribution.Log).log(10))
      .show(xychart.XYShowMode.Points)
      .pointSize({ fixed: 8 })
      .overrideByName("Roof", [{ id: "custom.show", value: xychart.XYShowMode.Lines }])
      .withTarget(sql(`SELECT intensity.value AS "FLOP/B", rate.value AS "Kernels" ${POINTS}`))
      .withTarget(
        sql(
          `WITH roof AS (SELECT bandwidth.value AS slope, rate.value AS top
           FROM metrics AS bandwidth JOIN metrics AS rate USING (workload_id, kernel_id)
           WHERE ${OF_FIRST_KERNEL} AND bandwidth.metric = 'roofline.bandwidth.' || ${chosen("level")}
           AND rate.metric = 'roofline.rate.' || ${chosen("precision")})
           SELECT 0.01 AS "FLOP/B", 0.01 * slope AS "Roof" FROM roof
           UNION ALL SELECT top / slope, top FROM roof
           UNION ALL SELECT 100 * top / slope, top FROM roof
           ORDER BY 1`,
          "B",
        ),
      ),
  )
  .withPanel(listing("Points", `SELECT rate.kernel AS "Kernel", intensity.value AS "FLOP/B", rate.value AS "GFLOP/s" ${POINTS}`));

/** The chosen workload and its other runs. */
const RUNS = `SELECT run.workload_id FROM workloads AS run JOIN workloads AS subject USING (team, workload, gpu, machine)
  WHERE subject.${OF_WORKLOAD}`;
const EARLIER = `${RUNS} AND (run.date, run.workload_id) < (subject.date, subject.workload_id)`;

const baseline = board("baseline", "baseline comparison")
  .withVariable(workloads("baseline", "Baseline", `workload_id IN (${EARLIER}) DESC, `))
  .withVariable(kernels())
  .withPanel(
    listing(
      "Kernels against the baseline",
      `SELECT subject.kernel AS "Kernel", base.mean_ns AS "Baseline's mean time", subject.mean_ns AS "Mean time",
       ${change("subject.mean_ns", "base.mean_ns")}
       FROM kernels AS subject LEFT JOIN kernels AS base ON base.workload_id = ${chosen("baseline")} AND base.kernel = subject.kernel
       WHERE subject.${OF_WORKLOAD} ORDER BY subject.kernel_id LIMIT 1000`,
    ),
  )
  .withPanel(
    listing(
      "The kernel's metrics against the baseline",
      `SELECT subject.metric AS "Key", subject.metric_name AS "Metric", base.value AS "Baseline", subject.value AS "Value",
       subject.unit AS "Unit", ${change("subject.value", "base.value")}
       FROM (SELECT * FROM metrics WHERE ${OF_KERNEL}) AS subject
       JOIN metrics AS base ON base.workload_id = ${chosen("baseline")} AND base.kernel = subject.kernel AND base.metric = subject.metric
       ORDER BY subject.metric`,
    )
      .height(18)
      .filterable(true),
  );

const IN_RUNS = `workload_id IN (${RUNS}) AND $__timeFilter(date)`;
const SAME_KERNEL = `kernel = (SELECT kernel FROM kernels WHERE ${OF_KERNEL})`;

function trendOf(title: string, query: string): timeseries.PanelBuilder {
  return new timeseries.PanelBuilder()
    .title(title)
    .datasource(SOURCE)
    .withTarget(sql(query))
    .span(12)
    .height(10)
    .axisSoftMin(0)
    .showPoints(VisibilityMode.Always);
}

const trend = board("trend", "trend over commits")
  .withVariable(kernels())
  .withVariable(
    variable("metric", "Metric", `SELECT metric FROM metrics WHERE ${OF_KERNEL} ORDER BY metric <> 'kernel.duration', metric`),
  )
  .withPanel(
    trendOf(
      "Time of all kernels",
      `SELECT date AS "time", sum(total_ns) AS "All kernels"
       FROM kernels WHERE ${IN_RUNS} GROUP BY date, workload_id ORDER BY date, workload_id`,
    ).unit("ns"),
  )
  .withPanel(
    trendOf(
      "The kernel's ${metric}",
      `SELECT date AS "time", value AS "Value"
       FROM metrics WHERE ${IN_RUNS} AND ${SAME_KERNEL} AND metric = ${chosen("metric")} ORDER BY date, workload_id`,
    ),
  )
  .withPanel(
    listing(
      "Commits",
      `SELECT date AS "Date", commit_id AS "Commit", total AS "Total time",
       ${change("total", "lag(total) OVER (ORDER BY date, workload_id)")}
       FROM (SELECT workload_id, date, commit_id, sum(total_ns) AS total
       FROM kernels WHERE ${IN_RUNS} GROUP BY workload_id, date, commit_id) AS totals
       ORDER BY date DESC, workload_id DESC`,
    ),
  );

for (const builder of [topKernels, speedOfLight, roofline, baseline, trend]) {
  const built = builder.build();
  // Grafana takes the options of a panel with no version to be in an older form.
  built.panels?.forEach((panel, place) => Object.assign(panel, { id: place + 1, pluginVersion: "12.0.0" }));
  writeFileSync(join(argv[2] ?? ".", `${built.uid}.json`), `${JSON.stringify(built, null, 2)}\n`);
}
