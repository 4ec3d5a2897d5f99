import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Cost, Report, Stall } from "../data";
import { number, percent } from "../format";

export const ROW = 20;

export interface Entry {
  /** Of its source line. */
  key: string;
  place: string;
  text: string;
  cost?: Cost;
}

export const mainStall = (cost: Cost, stalls: Report["stalls"]) => stalls[cost.main_stall ?? "issuing"].label;

/** What was counted for a line or an instruction, without the zeros, and with its two longest stalls. */
export function counts(cost: Cost, stalls: Report["stalls"]): string[] {
  const waits = Object.entries(cost.stall_cycles).sort(([, a], [, b]) => b - a).slice(0, 2);
  const figures: [string, number | null][] = [
    ["Instructions run", cost.executions],
    ["Active lanes", cost.active_lanes],
    ["Cache lines", cost.cache_lines],
    ["Fewest lines possible", cost.ideal_cache_lines],
    ["L1 misses", cost.l1_misses],
    ["L2 misses", cost.l2_misses],
    ["Bank conflict cycles", cost.bank_conflict_cycles],
    ["Scratch accesses", cost.scratch_accesses],
    ...waits.map(([stall, cycles]): [string, number] => [`Cycles ${stalls[stall as Stall].activity}`, cycles]),
  ];
  return figures.filter(([, value]) => value).map(([name, value]) => `${name}: ${number(value)}`);
}

interface Props {
  title: string;
  entries: Entry[];
  rows: number;
  chosen: string;
  choose: (key: string) => void;
  stalls: Report["stalls"];
}

/** Only the rows in sight exist, since a kernel can have a hundred thousand instructions. */
export function Listing({ title, entries, rows, chosen, choose, stalls }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const clicked = useRef<string | null>(null);
  const [first, setFirst] = useState(0);
  const share = (entry?: Entry) => entry?.cost?.percent ?? 0;
  const hottest = useMemo(() => entries.reduce((most, entry) => Math.max(most, share(entry)), 1), [entries]);
  // Brings the costliest row of the chosen line into sight, unless the choice was made here.
  useLayoutEffect(() => {
    const stays = clicked.current === chosen;
    clicked.current = null;
    const place = entries.reduce((best, entry, each) => (entry.key === chosen && (best < 0 || share(entry) > share(entries[best])) ? each : best), -1);
    if (box.current && !stays && place >= 0 && (place < first || place >= first + rows)) box.current.scrollTop = (place - Math.floor(rows / 2)) * ROW;
  }, [chosen, entries]);
  return (
    <div>
      <h3 class="chart-subtitle name" title={title}>
        {title}
      </h3>
      <div class="listing" ref={box} role="group" aria-label={title} style={{ height: `${rows * ROW + 2}px` }} onScroll={(event) => setFirst(Math.floor(event.currentTarget.scrollTop / ROW))}>
        <div style={{ height: `${entries.length * ROW}px`, paddingTop: `${first * ROW}px` }}>
          {entries.slice(first, first + rows + 2).map(({ key, place, text, cost }, row) => (
            <button
              key={first + row}
              title={[text.trim(), ...(cost ? counts(cost, stalls) : [])].join("\n")}
              aria-pressed={Boolean(key) && key === chosen}
              style={{ "--heat": `${(45 * (cost?.percent ?? 0)) / hottest}%` }}
              onClick={() => key && choose((clicked.current = key))}
            >
              <small>{place}</small>
              <span>{text}</span>
              {cost && cost.cycles > 0 && (
                <>
                  <small>{mainStall(cost, stalls)}</small>
                  <b>{percent(cost.percent)}</b>
                </>
              )}
            </button>
          ))}
        </div>
      </div>
    </div>
  );
}
