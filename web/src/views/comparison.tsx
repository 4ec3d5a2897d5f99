import { useMemo } from "preact/hooks";
import type { Row } from "../data";
import { precise } from "../format";
import type { Side, ViewProps } from "../selection";
import { href } from "../state";
import { Change, KernelName, change, runLabel } from "../ui/labels";
import { Panel } from "../ui/Panel";
import { Inflation } from "./charts/common";
import { cellsOf } from "./metrics";
import { Tiles } from "./overview";
import { Facts } from "./recording";
import { SpeedOfLight } from "./speed-of-light";

const LISTED = 40;

/** Each metric that moved by 1% or more, once. A halving ranks with a doubling; moves to or from 0, or among shares under 1%, come last. */
function moves(current: Side, baseline: Side) {
  const old = cellsOf(baseline.blocks);
  const moved = new Map<string, { row: Row; table: string; before: number; after: number; size: number }>();
  for (const table of current.blocks.flatMap((block) => block.tables).filter((each) => !each.per_channel)) {
    for (const row of table.rows) {
      const [before, after] = [old(table, row, 0)?.value, row.cells[0]?.value];
      if (before == null || after == null || Math.abs(change(before, after) ?? 100) < 1) continue;
      const ranked = before * after > 0 && (row.unit !== "%" || Math.max(before, after) >= 1);
      // Summary tables repeat other tables' metrics under keys of their own.
      moved.set(`${row.name} ${before} ${after}`, { row, table: table.name, before, after, size: ranked ? Math.abs(Math.log(after / before)) : 0 });
    }
  }
  return [...moved.values()].sort((a, b) => b.size - a.size);
}

function LargestChanges({ current, baseline }: { current: Side; baseline: Side }) {
  const moved = useMemo(() => moves(current, baseline), [current, baseline]);
  // One count often goes by several names, and would fill the list.
  const figures = moved.map(({ before, after }) => `${before} ${after}`);
  const listed = moved.filter((_, place) => figures.indexOf(figures[place] ?? "") === place).slice(0, LISTED);
  return (
    <Panel
      title="Largest changes"
      note={`${moved.length} metrics moved by 1% or more.${moved.length > listed.length ? ` These are the first ${listed.length} by ratio, without repeats; the CSV has all.` : ""}`}
      empty={current.missing ?? baseline.missing ?? (moved.length === 0 && { why: "No metric moved by 1% or more." })}
      csv={() => [
        ["key", "table", "metric", "unit", "baseline", "value", "change_percent"],
        ...moved.map(({ row, table, before, after }) => [row.key, table, row.name, row.unit, before, after, change(before, after)]),
      ]}
    >
      <table class="data">
        <thead>
          <tr>
            <th class="wide">Metric</th>
            <th class="num">Baseline</th>
            <th class="num">Now</th>
            <th class="num">Change</th>
          </tr>
        </thead>
        <tbody>
          {listed.map(({ row, table, before, after }) => (
            <tr key={row.id}>
              <td class="wide" title={row.explanation}>
                <a class="name" href={href({ view: "metrics", metric: row.key, block: row.id.split(".")[0] ?? null })}>
                  {row.name}
                </a>
                <small class="name muted">
                  {table} · {row.unit}
                </small>
              </td>
              <td class="num">{precise(before)}</td>
              <td class="num">{precise(after)}</td>
              <td class="num">
                <Change before={before} after={after} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

export function Comparison(props: ViewProps) {
  const { report, current, baseline } = props;
  if (!baseline) {
    const how = "Choose a kernel or run under Baseline, above. To compare two recordings, give both, the baseline first:";
    return <Panel title="Comparison" empty={{ why: "No baseline is chosen.", how, command: "wavetank analyze -p OLD -p NEW --gui" }} />;
  }
  const sides = [baseline, current];
  const parameters = report.parameters
    .map(({ key, values }) => [key, ...sides.map((side) => String(values[report.runs.indexOf(side.run)] ?? ""))])
    .filter(([, before, after]) => before !== after);
  return (
    <div class="overview">
      <div>
        <Panel title="Comparison">
          {sides.map((side) => (
            <div class="side">
              <span class="muted">{side === current ? "Now" : "Baseline"}</span>
              <div>
                <b>{(side.dispatch ?? side.kernel)?.headline ?? side.missing?.why ?? "All kernels together"}</b>
                {side.kernel && <KernelName name={side.kernel.name} />}
                {report.runs.length > 1 && <span class="name muted">{runLabel(report, side.run)}</span>}
              </div>
            </div>
          ))}
          {current.kernel && <Tiles {...props} />}
        </Panel>
        {current.detail?.diagnosis && <SpeedOfLight {...props} />}
        {parameters.length > 0 && <Facts title="Machine parameters that differ" header={["Parameter", "Baseline", "Now"]} rows={parameters} />}
      </div>
      <div>
        <Inflation {...{ current, baseline }} />
        <LargestChanges current={current} baseline={baseline} />
      </div>
    </div>
  );
}
