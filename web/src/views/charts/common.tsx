// What the chart views share.
import type { Row } from "../../data";
import { shorten } from "../../format";
import type { Side } from "../../selection";
import "./charts.css";

export function rowsByKey(side: Side | null): Map<string, Row> {
  return new Map(side?.blocks.flatMap((block) => block.tables.flatMap((table) => table.rows.map((row) => [row.key, row] as const))));
}

/** A kernel's name without its return type and parameters. The middle goes first, since template arguments tell kernels apart. */
export function kernelLabel(name: string, length = 36): string {
  const bare = name.replace(/^void /, "").replace(/(?<=.)\([^()]*\)$/, "");
  const tail = Math.floor(length / 3);
  return bare.length <= length ? bare : shorten(bare, length - tail) + bare.slice(-tail).toWellFormed();
}

/** Says why a baseline that was asked for is not drawn. */
export function BaselineGap({ baseline }: { baseline: Side | null }) {
  return baseline?.missing ? (
    <p class="baseline-gap">
      No baseline is shown. {baseline.missing.why} {baseline.missing.how} {baseline.missing.command && <code>{baseline.missing.command}</code>}
    </p>
  ) : null;
}

export interface Stat {
  name: string;
  value: string;
  baseline?: string | false | null;
}

export function Stats({ stats }: { stats: Stat[] }) {
  return (
    <dl class="chart-stats">
      {stats.map(({ name, value, baseline }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
          {baseline && <dd class="was">baseline {baseline}</dd>}
        </div>
      ))}
    </dl>
  );
}

/** A colour for each part of a wave's time, the same in every view. There are more parts than colours, so a wait and its queue share one. */
export const STALL_SERIES: Record<string, number> = {
  issuing: 2,
  waiting: 0,
  issue_waiting: 1,
  vector_memory: 0,
  vector_memory_busy: 4,
  scalar_memory: 6,
  scalar_busy: 6,
  lds: 3,
  lds_busy: 3,
  barrier: 5,
  fetch: 7,
  dependency: 7,
  vector_alu_busy: 1,
  matrix_busy: 1,
};

/** A height that fills the window below the page's headings, within limits. */
export function tallHeight(reserved: number): number {
  return Math.min(760, Math.max(380, innerHeight - reserved));
}
