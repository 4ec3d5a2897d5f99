import type { Bound, KeyFigures, Report, Run } from "../data";
import { BLANK, shorten, signedPercent } from "../format";

export function runLabel(report: Report, run: Run): string {
  const model = report.runs.some((other) => other.system.model !== run.system.model) ? ` on ${run.system.model}` : "";
  return `${String.fromCharCode(65 + (report.runs.indexOf(run) % 26))}: ${shorten(run.name, 40)}${model}`;
}

export function Origin({ run }: { run: Run }) {
  return run.origin === "hardware" ? (
    <span class="badge real" title="Counters and times were recorded on a real GPU.">
      Real GPU
    </span>
  ) : (
    <span class="badge simulated" title="Counters and times are predictions of wavetank's model.">
      Simulated
    </span>
  );
}

/** One line, however long the name is. */
export function KernelName({ name }: { name: string }) {
  const text = shorten(name, 240).replace(/^void /, "");
  const cut = text.search(/(?<=[\w>])\(/);
  return (
    <span class="name" title={shorten(name, 1000)}>
      {cut < 0 ? text : text.slice(0, cut)}
      {cut >= 0 && <span class="muted">{text.slice(cut)}</span>}
    </span>
  );
}

export const BOUNDS: Record<Bound, string> = {
  compute: "Compute",
  memory: "Memory",
  latency: "Latency",
  occupancy: "Occupancy",
  launch_overhead: "Launch",
  unknown: "Unknown",
};

export function Limit({ of }: { of: KeyFigures }) {
  return (
    <span class={`limit ${of.bound}`} title={of.headline}>
      {BOUNDS[of.bound]}
    </span>
  );
}

type Figure = number | null | undefined;

/** In percent. There is none from a blank, nor for a rise from 0. */
export function change(before: Figure, after: Figure): number | null {
  if (before == null || after == null) return null;
  if (before === after) return 0;
  return before === 0 ? null : (100 * (after - before)) / Math.abs(before);
}

/** Only a time is coloured, since most other figures may be better either way. */
export function Change({ before, after, time }: { before: Figure; after: Figure; time?: boolean }) {
  const value = change(before, after);
  if (value === null) return <span class="muted">{before === 0 && after != null ? "from 0" : BLANK}</span>;
  if (Math.abs(value) < 0.05) return <span class="muted">same</span>;
  return <span class={`change ${time ? (value < 0 ? "good" : "bad") : ""}`}>{signedPercent(value)}</span>;
}
