import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { number } from "../format";
import { navigate, useParams } from "../state";
import { Search } from "./controls";
import { Panel } from "./Panel";

export interface Column<T> {
  /** Names the column in the URL and in the CSV, so it carries the unit. */
  key: string;
  title: string;
  value: (item: T) => string | number | null | undefined;
  show: (item: T) => ComponentChildren;
  kind?: "text" | "wide";
}

interface Props<T> {
  title: string;
  note: string;
  items: T[];
  /** Memoise them: a new array sorts again. */
  columns: Column<T>[];
  chosen: T | null;
  filter?: ComponentChildren;
}

const PAGE = 100;

/** Blanks come last in either direction. */
function sorted<T>(items: T[], column: Column<T>, descending: boolean): T[] {
  const keyed = items.map((item) => ({ item, key: column.value(item) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return (a === b ? 0 : a < b ? -1 : 1) * (descending ? -1 : 1);
  });
  return keyed.map(({ item }) => item);
}

function matching<T>(items: T[], columns: Column<T>[], search: string): T[] {
  const wanted = search.trim().toLowerCase();
  if (!wanted) return items;
  // Thousands of rows may share one very long name.
  const seen = new Map<string, boolean>();
  const holds = (text: string) => seen.get(text) ?? seen.set(text, text.toLowerCase().includes(wanted)).get(text);
  const texts = columns.filter((column) => column.kind);
  return items.filter((item) => String(columns[0]?.value(item)) === wanted || texts.some((column) => holds(String(column.value(item)))));
}

/** A table to search and sort. It draws one page at a time, and exports them all. */
export function List<T>({ title, note, items, columns, chosen, filter }: Props<T>) {
  const params = useParams();
  const [search, sort] = [params.get("search") ?? "", params.get("sort") ?? ""];
  const descending = sort.startsWith("-");
  const by = columns.find((column) => column.key === sort.replace(/^-/, ""));
  const ordered = useMemo(() => (by ? sorted(items, by, descending) : items), [items, by, descending]);
  const rows = useMemo(() => matching(ordered, columns, search), [ordered, columns, search]);
  const pages = Math.max(1, Math.ceil(rows.length / PAGE));
  const asked = Math.trunc(Number(params.get("page"))) || 1 + Math.floor((chosen && !by ? rows.indexOf(chosen) : 0) / PAGE);
  const page = Math.min(pages, Math.max(1, asked));
  const first = (page - 1) * PAGE;

  const table = useRef<HTMLTableElement>(null);
  useLayoutEffect(() => void table.current?.parentElement?.scrollTo(0, 0), [rows, page]);

  const sortBy = (column: Column<T>) => {
    const down = column === by ? !descending : !column.kind;
    navigate({ sort: `${down ? "-" : ""}${column.key}`, page: null });
  };
  const controls = (
    <>
      {filter}
      <Search label="Search by name, limit or number" value={search} onChange={(text) => navigate({ search: text, page: null }, true)} />
      <span class="muted" role="status">
        {rows.length > 0 && `${number(first + 1)}–${number(Math.min(first + PAGE, rows.length))} of ${number(rows.length)}`}
      </span>
      {pages > 1 && (
        <div class="segments">
          <button disabled={page === 1} onClick={() => navigate({ page: page - 1 })}>
            Previous
          </button>
          <button disabled={page === pages} onClick={() => navigate({ page: page + 1 })}>
            Next
          </button>
        </div>
      )}
    </>
  );
  // Whole names in every row of a long list could make a file of gigabytes.
  const cell = (value: ReturnType<Column<T>["value"]>) => (typeof value === "string" && rows.length > 1000 ? value.slice(0, 256) : value);
  return (
    <Panel
      title={title}
      class="list"
      note={note}
      controls={controls}
      empty={rows.length === 0 && { why: "Nothing matches.", how: "Clear the search, or choose another GPU." }}
      csv={() => [columns.map((column) => column.key), ...rows.map((item) => columns.map((column) => cell(column.value(item))))]}
    >
      <table class="data" ref={table}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.key} class={column.kind ?? "num"} aria-sort={column === by ? (descending ? "descending" : "ascending") : undefined}>
                <button onClick={() => sortBy(column)}>{column.title}</button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(first, first + PAGE).map((item) => (
            <tr class={item === chosen ? "chosen" : undefined}>
              {columns.map((column) => (
                <td class={column.kind ?? "num"}>{column.show(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}
