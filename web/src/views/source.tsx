import { useMemo, useState } from "preact/hooks";
import type { KernelHotspots, LineCost, Report } from "../data";
import { percent, plural, shorten } from "../format";
import { useChunk } from "../load";
import { type Side, type ViewProps, lacksKernel } from "../selection";
import { useParam } from "../state";
import { type Absence, Panel } from "../ui/Panel";
import { Select, Spinner } from "../ui/controls";
import { Bars } from "./charts/Bars";
import { BaselineGap, STALL_SERIES, kernelLabel } from "./charts/common";
import { Listing, ROW, counts, mainStall } from "./sourceListing";

const keyOf = ({ file, line }: Pick<LineCost, "file" | "line">) => (line === null ? "" : `${file}:${line}`);
const costliestLine = (hotspots: KernelHotspots) => hotspots.lines.map(keyOf).find(Boolean) ?? "";

const HEADER = ["file", "line", "text", "percent", "cycles", "main_stall", "executions"];
const fields = ({ run }: Side, it: LineCost) => [run.files[it.file ?? -1]?.path, it.line, it.text, it.percent, it.cycles, it.main_stall, it.executions];

interface Props {
  side: Side;
  hotspots: KernelHotspots;
  stalls: Report["stalls"];
}

function Code({ title, side, hotspots, stalls, rows, chosen, choose }: Props & { title: string; rows: number; chosen: string; choose: (key: string) => void }) {
  const file = Number.parseInt(chosen);
  const text = useChunk(side.run.files[file]?.text);
  const source = useMemo(() => {
    const costs = new Map(hotspots.lines.map((line) => [keyOf(line), line]));
    return (text?.split("\n") ?? []).map((text, place) => {
      const key = keyOf({ file, line: place + 1 });
      return { key, text, place: String(place + 1), cost: costs.get(key) };
    });
  }, [hotspots, text, file]);
  const assembly = useMemo(() => hotspots.instructions.map((it) => ({ key: keyOf(it), place: it.address.toString(16), text: it.text, cost: it })), [hotspots]);
  const line = hotspots.lines.find((each) => chosen && keyOf(each) === chosen);
  const path = (place: number | null) => side.run.files[place ?? -1]?.path ?? "";
  const files = [...new Set(hotspots.lines.filter(keyOf).map((each) => each.file))];
  const open = (place: string) => choose(hotspots.lines.map(keyOf).find((key) => key.startsWith(`${place}:`)) ?? "");
  const noSource = files.length > 1 ? "This file's text was not recorded." : "There is no source: compile with -g, and keep the files in place while profiling.";
  return (
    <Panel
      title={title}
      note={`${kernelLabel(side.kernel?.name ?? "", 40)}: shares of the waves' time, beside the main stall. ${text === null ? noSource : "Choose a row to mark its match on the other side."}`}
      controls={files.length > 1 && <Select label="File" value={String(file)} onChange={open} options={files.map((each) => [String(each), shorten(path(each).replace(/.*\//, ""), 60)])} />}
      csv={() => [[...HEADER, "address"], ...hotspots.instructions.map((it) => [...fields(side, it), it.address])]}
    >
      <div class="chart-row">
        {text && <Listing title={path(file)} entries={source} {...{ rows, chosen, choose, stalls }} />}
        <Listing title="Assembly" entries={assembly} {...{ rows, chosen, choose, stalls }} />
      </div>
      {line && (
        <p class="line-counts">
          <b>
            Line {line.line}, in {plural(hotspots.dispatches, "dispatch", "dispatches")}
          </b>
          {counts(line, stalls).map((count) => (
            <span key={count}>{count}</span>
          ))}
        </p>
      )}
    </Panel>
  );
}

function BaselineCode(props: Props & { rows: number }) {
  const [chosen, choose] = useState(costliestLine(props.hotspots));
  return <Code title="Baseline's source and assembly" {...props} {...{ chosen, choose }} />;
}

function CostliestLines({ side, hotspots, stalls, before }: Props & { before: KernelHotspots | null }) {
  const [lines, earlier = []] = hotspots.lines.length ? [hotspots.lines, before?.lines] : [hotspots.instructions, before?.instructions];
  // Line numbers shift between versions, so text is matched. Text that stands twice matches nothing.
  const shares = new Map<string | null, number | null>([[null, null]]);
  for (const { text, percent } of earlier) shares.set(text, shares.has(text) ? null : percent);
  const costliest: LineCost[] = [...lines].sort((a, b) => b.cycles - a.cycles);
  const bars = costliest.slice(0, 8).map((line) => ({
    name: `${line.line ?? ""}  ${shorten(line.text ?? "No source", 60)} (${mainStall(line, stalls)})`,
    value: line.percent,
    baseline: shares.get(line.text) ?? null,
    series: STALL_SERIES[line.main_stall ?? "issuing"] ?? 7,
  }));
  return (
    <Panel
      title="Costliest lines"
      note={bars.some((bar) => bar.baseline !== null) && "Thin grey bars are the baseline's lines with the same text."}
      csv={() => [[...HEADER, ...(before ? ["baseline_percent"] : [])], ...costliest.map((it) => [...fields(side, it), ...(before ? [shares.get(it.text)] : [])])]}
    >
      <Bars label="Costliest lines" bars={bars} format={percent} />
    </Panel>
  );
}

function absence(side: Side): Absence {
  const why = "There are no figures for single instructions.";
  return side.run.no_hotspots ? { why, how: side.run.no_hotspots } : (lacksKernel(side) ?? { why, how: "Profile this kernel alone, with wavetank profile -k." });
}

export function Source({ report: { stalls }, current, baseline }: ViewProps) {
  const hotspots = useChunk(current.kernel?.hotspots);
  const before = useChunk(baseline?.kernel?.hotspots);
  const [chosen, choose] = useParam("line", hotspots ? costliestLine(hotspots) : "");
  if (hotspots === undefined || before === undefined) return <Spinner label="Loading the source" />;
  const rows = Math.max(9, Math.floor((before ? (innerHeight - 400) / 2 : innerHeight - 330) / ROW));
  const now = hotspots && { side: current, hotspots, stalls };
  return (
    <>
      {now && baseline && !before && <BaselineGap baseline={{ missing: baseline.kernel ? absence(baseline) : baseline.missing }} />}
      {now ? <Code title="Source and assembly" {...now} {...{ rows, chosen, choose }} /> : <Panel title="Source and assembly" empty={absence(current)} />}
      {baseline && before && <BaselineCode key={baseline.kernel?.hotspots} side={baseline} hotspots={before} {...{ stalls, rows }} />}
      {now && <CostliestLines {...now} before={before} />}
    </>
  );
}
