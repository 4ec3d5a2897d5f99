// What the dashboards share. Their SQL runs on SQLite too, which is how its results are compared.
import type { Builder, Dataquery } from "@grafana/grafana-foundation-sdk/cog";
import {
  BarGaugeDisplayMode,
  ReduceDataOptionsBuilder,
  VizOrientation,
} from "@grafana/grafana-foundation-sdk/common";
import * as bargauge from "@grafana/grafana-foundation-sdk/bargauge";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as table from "@grafana/grafana-foundation-sdk/table";

const PLUGIN = "grafana-postgresql-datasource";
export const SOURCE = { type: PLUGIN, uid: "${source}" };

/** A variable's value in SQL. Grafana quotes it, since it can come from the URL. */
export function chosen(variable: string): string {
  return `\${${variable}:sqlstring}`;
}

export const OF_WORKLOAD = `workload_id = ${chosen("workload")}`;
export const OF_KERNEL = `${OF_WORKLOAD} AND kernel_id = ${chosen("kernel")}`;

function tidy(text: string): string {
  return text.trim().replace(/\n\s+/g, "\n");
}

/** The SDK has no builder for this source's queries. */
export function sql(text: string, refId = "A"): Builder<Dataquery> {
  const query = { refId, datasource: SOURCE, editorMode: "code", format: "table", rawQuery: true, rawSql: tidy(text) };
  return { build: () => ({ ...query, _implementsDataqueryVariant: () => undefined }) };
}

export function variable(name: string, label: string, query: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(name)
    .label(label)
    .datasource(SOURCE)
    .query(tidy(query))
    .definition(tidy(query))
    .refresh(dashboard.VariableRefresh.OnDashboardLoad);
}

/** `first` is an expression that puts some workloads before the latest. */
export function workloads(name: string, label: string, first = ""): dashboard.QueryVariableBuilder {
  return variable(
    name,
    label,
    `SELECT workload_id AS __value,
     team || '/' || workload || ' ' || substr(commit_id, 1, 12) || ' on ' || gpu || ', ' || trim(origin || ' ' || machine) || ' (db:' || workload_id || ')' AS __text
     FROM workloads ORDER BY ${first}date DESC, workload_id DESC`,
  );
}

export function kernels(): dashboard.QueryVariableBuilder {
  return variable(
    "kernel",
    "Kernel",
    `SELECT kernel_id AS __value, kernel_id || ': ' || substr(kernel, 1, 100) AS __text
     FROM kernels WHERE ${OF_WORKLOAD} ORDER BY kernel_id`,
  );
}

export function board(uid: string, title: string): dashboard.DashboardBuilder {
  const others = new dashboard.DashboardLinkBuilder("wavetank")
    .type(dashboard.DashboardLinkType.Dashboards)
    .tags(["wavetank"])
    .includeVars(true);
  return new dashboard.DashboardBuilder(`wavetank: ${title}`)
    .uid(`wavetank-${uid}`)
    .tags(["wavetank"])
    .link(others)
    .time({ from: "now-1y", to: "now" })
    .withVariable(new dashboard.DatasourceVariableBuilder("source").label("Database").type(PLUGIN))
    .withVariable(workloads("workload", "Workload"));
}

export function listing(title: string, query: string): table.PanelBuilder {
  return new table.PanelBuilder()
    .title(title)
    .datasource(SOURCE)
    .withTarget(sql(query))
    .span(24)
    .height(12)
    .overrideByRegexp(".*[Tt]ime", [{ id: "unit", value: "ns" }])
    .overrideByRegexp("Share|Change|Of peak", [{ id: "unit", value: "percent" }]);
}

/** A bar for each row, which has a name and a percentage. */
export function bars(title: string, query: string): bargauge.PanelBuilder {
  return new bargauge.PanelBuilder()
    .title(title)
    .datasource(SOURCE)
    .withTarget(sql(query))
    .span(24)
    .height(10)
    .unit("percent")
    .min(0)
    .max(100)
    .orientation(VizOrientation.Horizontal)
    .displayMode(BarGaugeDisplayMode.Basic)
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Fixed).fixedColor("blue"))
    .reduceOptions(new ReduceDataOptionsBuilder().values(true).calcs([]));
}
