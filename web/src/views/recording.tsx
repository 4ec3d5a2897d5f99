import type { Run } from "../data";
import { BLANK } from "../format";
import type { ViewProps } from "../selection";
import { Panel } from "../ui/Panel";

export function Facts({ title, header, rows }: { title: string; header: string[]; rows: string[][] }) {
  return (
    <Panel title={title} class="facts" csv={() => [header, ...rows]}>
      <table class="data">
        <thead>
          <tr>
            {header.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((text) => (
                <td>{text || BLANK}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

function provenance({ origin, path, average }: Run): [string, string][] {
  const common: [string, string][] = [
    ["Folder", path],
    ["Average", average.replaceAll("-", " ")],
  ];
  if (origin === "hardware") return [["Origin", "Recorded on a real GPU"], ...common];
  const { simulated } = origin;
  return [
    ["Origin", `Simulated by wavetank ${simulated.wavetank_version}: counters and times are predictions`],
    ...common,
    ["Machine", [simulated.machine, ...simulated.overrides].join(" --set ")],
    ["Command", simulated.command.join(" ")],
    ["Ending", simulated.bad_ending ?? "Normal"],
    ["Sampled", simulated.sampled ? "Yes" : "No"],
  ];
}

export function Recording({ report, current, baseline }: ViewProps) {
  const runs = baseline && baseline.run !== current.run ? [current.run, baseline.run] : [current.run];
  const facts = (title: string, of: (run: Run) => [string, string][]) => {
    const maps = runs.map((run) => new Map(of(run)));
    const keys = [...new Set(maps.flatMap((map) => [...map.keys()]))];
    const rows = keys.map((key) => [key, ...maps.map((map) => map.get(key) ?? "")]);
    return rows.length > 0 && <Facts title={title} header={["Name", "Value", "Baseline"].slice(0, runs.length + 1)} rows={rows} />;
  };
  const warnings = [...report.warnings, ...runs.flatMap((run) => run.warnings.map((text) => (run === current.run ? text : `Baseline: ${text}`)))];
  return (
    <>
      {warnings.map((warning) => (
        <p class="notice">{warning}</p>
      ))}
      {facts("Recording", provenance)}
      {facts("System", (run) => run.system.fields)}
      {facts("Simulated machine", (run) => Object.entries(run.parameters).map(([key, value]) => [key, String(value)]))}
    </>
  );
}
