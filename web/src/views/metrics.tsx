import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Block, Cell, Row, Table } from "../data";
import { precise } from "../format";
import type { ViewProps } from "../selection";
import { href, navigate, useParams } from "../state";
import { Search } from "../ui/controls";
import { Change, change } from "../ui/labels";
import { Panel } from "../ui/Panel";
import { Inflation } from "./charts/common";
import "./metrics.css";

export type Lookup = (table: Table, row: Row, column: number) => Cell | undefined;

/** Ids differ between architectures, and a metric may be in several tables, so its key and the table's name find it. */
export function cellsOf(blocks: Block[]): Lookup {
  const names = (table: Table, row: Row, column: number) => {
    const name = [row.key, table.per_channel ? row.name : "", table.columns[column], row.unit].join("\n");
    return [`${table.name}\n${name}`, name] as const;
  };
  const cells = new Map<string, Cell>();
  for (const table of blocks.flatMap((block) => block.tables)) {
    for (const row of table.rows) row.cells.forEach((cell, column) => names(table, row, column).forEach((name) => cells.set(name, cell)));
  }
  return (table, row, column) => {
    const [exact, anywhere] = names(table, row, column);
    return cells.get(exact) ?? cells.get(anywhere);
  };
}

function Value({ cell }: { cell: Cell | undefined }) {
  return (
    <span class={cell?.impossible ? "bad" : cell?.value == null ? "muted" : undefined} title={cell ? (cell.blank ?? cell.impossible) : "Not in the baseline"}>
      {cell?.impossible && "! "}
      {precise(cell?.value)}
    </span>
  );
}

function Reasons({ cells, label = "" }: { cells: (Cell | undefined)[]; label?: string }) {
  const reasons = cells.flatMap((cell) => (cell?.blank ? [`Blank: ${cell.blank}`] : cell?.impossible ? [`Impossible: ${cell.impossible}`] : []));
  return (
    <>
      {[...new Set(reasons)].map((reason) => (
        <div class="reason" key={reason}>
          {label}
          {reason}
        </div>
      ))}
    </>
  );
}

function csvOf(table: Table, old: Lookup | null) {
  const header = ["id", "key", "metric", "column", "unit", "value", ...(old ? ["baseline", "change_percent"] : []), "remark"];
  const lines = table.rows.flatMap((row) =>
    row.cells.map((cell, column) => {
      const before = old?.(table, row, column)?.value;
      const compared = old ? [before, change(before, cell.value)] : [];
      return [row.id, row.key, row.name, table.columns[column], row.unit, cell.value, ...compared, cell.blank ?? cell.impossible];
    }),
  );
  return [header, ...lines];
}

function MetricTable({ table, old, marked }: { table: Table; old: Lookup | null; marked: Row | undefined }) {
  // The columns of a channel are different metrics, so each is compared. Elsewhere the first is the metric.
  const isCompared = (column: number) => old && (column === 0 || table.per_channel);
  return (
    <Panel title={`${table.id} ${table.name}`} class="metric-table" note={table.per_channel && table.rows[0]?.explanation} csv={() => csvOf(table, old)}>
      <table class="data">
        <thead>
          <tr>
            <th>{table.per_channel ? "Channel" : "Metric"}</th>
            {table.columns.map((name, column) => (
              <>
                <th class="num">{name}</th>
                {isCompared(column) && ["Baseline", "Change"].map((title) => <th class="num">{title}</th>)}
              </>
            ))}
            <th class="unit">Unit</th>
          </tr>
        </thead>
        <tbody>
          {table.rows.map((row) => (
            <tr key={row.id} data-metric={row.id} class={row.id === marked?.id ? "chosen" : undefined}>
              <th scope="row">
                {row.name}
                {!table.per_channel && <code class="key">{row.key}</code>}
                {!table.per_channel && <div class="explanation">{row.explanation}</div>}
                <Reasons cells={row.cells} />
                {old && <Reasons label="Baseline · " cells={[old(table, row, 0)]} />}
              </th>
              {row.cells.map((cell, column) => (
                <>
                  <td class="num value">
                    <Value cell={cell} />
                  </td>
                  {isCompared(column) && (
                    <>
                      <td class="num muted">
                        <Value cell={old?.(table, row, column)} />
                      </td>
                      <td class="num">
                        <Change before={old?.(table, row, column)?.value} after={cell.value} />
                      </td>
                    </>
                  )}
                </>
              ))}
              <td class="unit muted">{row.unit}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

/** The rows in which every word occurs, in the tables that have any. */
function found(blocks: Block[], search: string): Table[] {
  const words = search.toLowerCase().split(/\s+/);
  const matches = (table: Table, row: Row) => {
    const text = `${table.name} ${row.id} ${row.key} ${row.name} ${row.explanation}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const tables = blocks.flatMap((block) => block.tables);
  return tables.map((table) => ({ ...table, rows: table.rows.filter((row) => matches(table, row)) })).filter((table) => table.rows.length > 0);
}

/** Enough for any word that a reader means, and few enough to redraw at each key. */
const MOST_FOUND = 300;

export function Metrics({ current, baseline }: ViewProps) {
  const params = useParams();
  const search = params.get("search") ?? "";
  const { blocks, detail } = current;
  const rowIn = (block: Block | undefined) => block?.tables.flatMap((table) => table.rows).find((row) => row.key === params.get("metric"));
  // A unit's own block comes after the summaries that repeat its metrics.
  const block = blocks.find((each) => each.id === params.get("block")) ?? blocks.findLast(rowIn) ?? blocks[0];
  const marked = rowIn(block);
  const old = useMemo(() => (baseline?.detail ? cellsOf(baseline.blocks) : null), [baseline]);
  useLayoutEffect(() => document.querySelector(".metric-table .chosen")?.scrollIntoView({ block: "center" }), []);

  const all = search.trim() ? found(blocks, search) : (block?.tables ?? []);
  let rows = 0;
  const tables = all.filter((table) => !search || (rows += table.rows.length) - table.rows.length < MOST_FOUND);
  if (!detail) return <Panel title="Metrics" empty={current.missing} />;
  return (
    <div class="metrics">
      <div class="blocks">
        <Search label="Search all metrics" value={search} onChange={(text) => navigate({ search: text }, true)} />
        <nav aria-label="Blocks">
          {blocks.map((each) => (
            <a key={each.id} href={href({ block: each.id, search: null, metric: null })} aria-current={each === block && !search ? "page" : undefined}>
              <span class="muted">{each.id}</span>
              {each.name}
            </a>
          ))}
        </nav>
      </div>
      <div class="tables" key={search ? "found" : block?.id}>
        {baseline?.missing && <p class="notice">{`${baseline.missing.why} ${baseline.missing.how} ${baseline.missing.command ?? ""}`}</p>}
        <Inflation {...{ current, baseline }} />
        {tables.map((table) => (
          <MetricTable key={table.id} table={table} old={old} marked={marked} />
        ))}
        {tables.length < all.length && <p class="notice">{all.length - tables.length} more tables match. Add a word to narrow the search.</p>}
        {tables.length === 0 && <Panel title="Metrics" empty={{ why: "No metric matches.", how: "The search covers names, ids, keys and explanations." }} />}
      </div>
    </div>
  );
}
