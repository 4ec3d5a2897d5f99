import { compact, percent } from "../format";
import type { Side, ViewProps } from "../selection";
import { type Absence, Panel } from "../ui/Panel";
import { type Bar, Bars } from "./charts/Bars";
import { BaselineGap, STALL_SERIES, rowsByKey } from "./charts/common";

interface Mix {
  title: string;
  unit: string;
  bars: Bar[];
  empty: Absence | null;
  format: (value: number | null) => string;
}

const longestFirst = (a: Bar, b: Bar) => (b.value ?? 0) - (a.value ?? 0) || (b.baseline ?? 0) - (a.baseline ?? 0);

/** The table that has the row with this key. Rows of 0 are left out of all but the overall mix. */
function mixOf(current: Side, baseline: Side | null, title: string, key: string, series: number): Mix {
  const tables = current.blocks.find((block) => block.id === "10")?.tables;
  const rows = tables?.find((table) => table.rows.some((row) => row.key === key))?.rows ?? [];
  const before = rowsByKey(baseline);
  const bars = rows
    .filter((row) => !row.key.endsWith(".instructions"))
    .map(({ key, name, cells, explanation }) => ({ name, series, explanation, value: cells[0]?.value ?? null, baseline: before.get(key)?.cells[0]?.value ?? null }))
    .filter((bar) => bar.value || bar.baseline || (series === 0 && bar.value === 0))
    .sort(longestFirst);
  const uncounted = rows.length
    ? { why: `These were not counted: ${rows[0]?.cells[0]?.blank ?? "a counter is missing"}.`, how: "Record with all counters, or simulate the program with wavetank profile." }
    : { why: "This GPU has no counters for these.", how: "They exist from MI200 on." };
  const absence = rows.some((row) => row.cells[0]?.value != null) ? { why: "No such instruction ran." } : uncounted;
  return { title, unit: rows[0]?.unit ?? "", bars, format: compact, empty: current.missing ?? (bars.length ? null : absence) };
}

function stallsOf(current: Side, baseline: Side | null): Mix {
  // Counters and the model divide the time differently, so only like is set against like.
  const alike = (baseline?.run.origin === "hardware") === (current.run.origin === "hardware");
  const [now, before] = [current.detail?.wave_time ?? [], (alike && baseline?.detail?.wave_time) || []];
  const parts = new Map([...before, ...now].map((part) => [part.key, part.name]));
  const share = (list: typeof now, key: string) => (list.length ? (list.find((part) => part.key === key)?.percent ?? 0) : null);
  const bars = [...parts]
    .map(([key, name]) => ({ name, series: STALL_SERIES[key] ?? 7, value: share(now, key), baseline: share(before, key) }))
    .filter((bar) => Math.max(bar.value ?? 0, bar.baseline ?? 0) >= 0.05)
    .sort(longestFirst);
  const more = current.run.origin === "hardware" ? ". Counters tell three parts apart; a simulated profile names each stall" : "";
  const unlike = baseline && !alike ? ". The baseline's parts differ, so they are not shown" : "";
  const absence = { why: "The counters of wave cycles were not recorded.", how: "Record with all counters, or simulate the program with wavetank profile." };
  return { title: "Stall reasons", unit: `share of the waves' time${more}${unlike}`, bars, format: percent, empty: current.missing ?? (now.length ? null : absence) };
}

function MixPanels({ mixes, compared }: { mixes: Mix[]; compared: boolean }) {
  const rows = Math.max(2, ...mixes.map((mix) => mix.bars.length));
  return (
    <div class="chart-row">
      {mixes.map(({ title, unit, bars, empty, format }) => (
        <Panel
          key={title}
          title={title}
          empty={empty}
          note={`${unit.charAt(0).toUpperCase()}${unit.slice(1)}.${bars.some((bar) => bar.baseline !== null) ? " Thin grey bars are the baseline." : ""}`}
          csv={() => [["name", "value", ...(compared ? ["baseline"] : [])], ...bars.map((bar) => [bar.name, bar.value, ...(compared ? [bar.baseline] : [])])]}
        >
          <Bars label={title} bars={bars} format={format} rows={rows} />
        </Panel>
      ))}
    </div>
  );
}

export function Instructions({ current, baseline }: ViewProps) {
  const mix = (title: string, key: string, series: number) => mixOf(current, baseline, title, key, series);
  const compared = Boolean(baseline?.detail);
  return (
    <>
      <BaselineGap baseline={baseline} />
      <MixPanels compared={compared} mixes={[mix("Instruction mix", "instructions.salu", 0), stallsOf(current, baseline)]} />
      <MixPanels
        compared={compared}
        mixes={[mix("Vector arithmetic", "valu_mix.int32", 1), mix("Vector memory", "global.reads", 4), mix("Matrix cores", "mfma_mix.f16", 3)]}
      />
    </>
  );
}
