import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Cost, KernelHotspots, LineCost } from "../data";
import { percent, shorten } from "../format";
import { useChunk } from "../load";
import { type ViewProps, lacksKernel } from "../selection";
import { useParam } from "../state";
import { Panel } from "../ui/Panel";
import { Spinner } from "../ui/controls";
import { Bars } from "./charts/Bars";
import { STALL_SERIES } from "./charts/common";

const ROW = 20;
const SHOWN = 19;
const keyOf = ({ file, line }: Pick<LineCost, "file" | "line">) => (line === null ? "" : `${file}:${line}`);

interface Entry {
  key: string;
  place: string;
  text: string;
  cost?: Cost;
}

interface ListingProps {
  title: string;
  entries: Entry[];
  chosen: string;
  choose: (key: string) => void;
  figures: (cost: Cost) => ComponentChildren;
}

/** Only the rows in sight exist, since a kernel can have a hundred thousand instructions. */
function Listing({ title, entries, chosen, choose, figures }: ListingProps) {
  const box = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(0);
  const hottest = useMemo(() => entries.reduce((most, entry) => Math.max(most, entry.cost?.percent ?? 0), 1), [entries]);
  useLayoutEffect(() => {
    const isChosen = (entry: Entry) => entry.key === chosen;
    if (!box.current || entries.slice(first, first + SHOWN).some(isChosen)) return;
    const place = entries.findIndex(isChosen);
    if (place >= 0) box.current.scrollTop = (place - 6) * ROW;
  }, [chosen, entries]);
  return (
    <div>
      <h3 class="chart-subtitle">{title}</h3>
      <div class="listing" ref={box} role="group" aria-label={title} style={{ height: `${SHOWN * ROW}px` }} onScroll={(event) => setFirst(Math.floor(event.currentTarget.scrollTop / ROW))}>
        <div style={{ height: `${entries.length * ROW}px`, paddingTop: `${first * ROW}px` }}>
          {entries.slice(first, first + SHOWN + 2).map(({ key, place, text, cost }, row) => (
            <button key={first + row} title={text} aria-pressed={Boolean(key) && key === chosen} style={{ "--heat": `${(45 * (cost?.percent ?? 0)) / hottest}%` }} onClick={() => choose(key)}>
              <small>{place}</small>
              <span>{text}</span>
              {cost && cost.cycles > 0 && figures(cost)}
            </button>
          ))}
        </div>
      </div>
    </div>
  );
}

function Hotspots({ report, current, hotspots, before }: ViewProps & { hotspots: KernelHotspots; before?: KernelHotspots | null }) {
  const [chosen, choose] = useParam("line", hotspots.lines.map(keyOf).find(Boolean));
  const file = Number.parseInt(chosen);
  const text = useChunk(current.run.files[file]?.text);
  const source = useMemo(() => {
    const costs = new Map(hotspots.lines.map((line) => [keyOf(line), line]));
    return (text?.split("\n") ?? []).map((text, place) => {
      const key = keyOf({ file, line: place + 1 });
      return { key, text, place: String(place + 1), cost: costs.get(key) };
    });
  }, [hotspots, text, file]);
  const assembly = useMemo(() => hotspots.instructions.map((it) => ({ key: keyOf(it), place: it.address.toString(16), text: it.text, cost: it })), [hotspots]);
  const stall = (cost: Cost) => report.stalls[cost.main_stall ?? "issuing"].label;
  const figures = (cost: Cost) => (
    <>
      <small>{stall(cost)}</small>
      <b>{percent(cost.percent)}</b>
    </>
  );
  const [lines, earlier] = hotspots.lines.length ? [hotspots.lines, before?.lines] : [hotspots.instructions, before?.instructions];
  const shares = new Map(earlier?.map((line) => [line.text, line.percent]));
  const was = (line: LineCost) => (line.text ? (shares.get(line.text) ?? null) : null);
  const costliest: LineCost[] = [...lines].sort((a, b) => b.cycles - a.cycles);
  const bars = costliest.slice(0, 8).map((line) => ({
    name: `${line.line ?? ""}  ${shorten(line.text ?? "No source", 60)} (${stall(line)})`,
    value: line.percent,
    baseline: was(line),
    series: STALL_SERIES[line.main_stall ?? "issuing"] ?? 7,
  }));
  const table = (rows: LineCost[]) => [
    ["file", "line", "text", "percent", "cycles", "main_stall", ...(before ? ["baseline_percent"] : [])],
    ...rows.map((it) => [current.run.files[it.file ?? -1]?.path, it.line, it.text, it.percent, it.cycles, it.main_stall, ...(before ? [was(it)] : [])]),
  ];
  const hint = text === null ? "There is no source: compile with -g, and keep the files in place while profiling." : "Choose a row to mark its match on the other side.";
  return (
    <>
      <Panel title="Source and assembly" note={`Heat and percentages are shares of the waves' time, beside the main stall. ${hint}`} csv={() => table(hotspots.instructions)}>
        <div class="chart-row">
          {text && <Listing title={current.run.files[file]?.path ?? ""} entries={source} {...{ chosen, choose, figures }} />}
          <Listing title="Assembly" entries={assembly} {...{ chosen, choose, figures }} />
        </div>
      </Panel>
      <Panel title="Costliest lines" note={before && "Thin grey bars are the baseline's lines with the same text."} csv={() => table(costliest)}>
        <Bars label="Costliest lines" bars={bars} format={percent} />
      </Panel>
    </>
  );
}

export function Source(props: ViewProps) {
  const { current, baseline } = props;
  const hotspots = useChunk(current.kernel?.hotspots);
  const before = useChunk(baseline?.kernel?.hotspots);
  if (hotspots === undefined) return <Spinner label="Loading the source" />;
  if (hotspots) return <Hotspots {...props} hotspots={hotspots} before={before} />;
  const absence = { why: "There are no figures for single instructions.", how: current.run.no_hotspots ?? "Profile this kernel alone, with wavetank profile -k." };
  return <Panel title="Source and assembly" empty={current.run.no_hotspots ? absence : (lacksKernel(current) ?? absence)} />;
}
