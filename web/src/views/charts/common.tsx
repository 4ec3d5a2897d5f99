// What the chart views share.
import type { Row } from "../../data";
import { number, shorten } from "../../format";
import type { Side, ViewProps } from "../../selection";
import "./charts.css";

export function rowsByKey(side: Side | null): Map<string, Row> {
  return new Map(side?.blocks.flatMap((block) => block.tables.flatMap((table) => table.rows.map((row) => [row.key, row] as const))));
}

function withoutParameters(name: string): string {
  let depth = 0;
  for (let place = name.length - 1; place > 0 && name.endsWith(")"); place--) {
    depth += Number(name[place] === ")") - Number(name[place] === "(");
    if (depth === 0) return name.slice(0, place);
  }
  return name;
}

function withoutMiddle(text: string, length: number): string {
  const tail = Math.floor(length / 3);
  return text.length <= length ? text : shorten(text, length - tail) + text.slice(-tail).toWellFormed();
}

/** A kernel's name without its return type and parameters. Template arguments tell kernels apart, so they keep most of the room. */
export function kernelLabel(name: string, length = 36): string {
  const bare = withoutParameters(name.replace(/^void /, ""));
  const cut = bare.indexOf("<");
  if (cut < 0 || length < 20) return withoutMiddle(bare, length);
  const stem = withoutMiddle(bare.slice(0, cut), Math.max(Math.floor(length / 3), length - (bare.length - cut)));
  return stem + withoutMiddle(bare.slice(cut), length - stem.length);
}

/** Warns of a run whose cycle counts cannot be right. */
export function Inflation({ current, baseline }: Pick<ViewProps, "current" | "baseline">) {
  return (
    <>
      {[current, baseline].map(
        (side) =>
          side?.detail?.cycle_inflation && (
            <p class="notice">
              {side === current ? "The" : "In the baseline, the"} profiler counted {number(side.detail.cycle_inflation)} times the cycles that the durations allow, so metrics over cycles are too low by as much.
            </p>
          ),
      )}
    </>
  );
}

/** Says why a baseline that was asked for is not drawn. */
export function BaselineGap({ baseline }: { baseline: Pick<Side, "missing"> | null }) {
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
