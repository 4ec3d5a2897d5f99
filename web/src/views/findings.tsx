import type { Evidence, Finding, FindingKind, Location } from "../data";
import { number, percent, shorten } from "../format";
import type { Side, ViewProps } from "../selection";
import { href } from "../state";
import { Panel } from "../ui/Panel";

const CHARTS = {
  memory: "Memory chart",
  occupancy: "Occupancy",
  instructions: "Instruction mix",
  channels: "L2 channels",
  timeline: "Timeline",
  roofline: "Roofline",
};

const CHART_OF: Record<FindingKind, keyof typeof CHARTS> = {
  bank_conflicts: "memory",
  poor_coalescing: "memory",
  spills: "occupancy",
  divergence: "instructions",
  too_few_workgroups: "occupancy",
  tail_effect: "occupancy",
  load_imbalance: "occupancy",
  low_occupancy: "occupancy",
  partial_waves: "occupancy",
  short_kernel: "timeline",
  short_waves: "instructions",
  uneven_l2_channels: "channels",
  low_cache_hit_rate: "memory",
  repeated_loads: "memory",
  atomics: "memory",
  remote_traffic: "memory",
  uncached_traffic: "memory",
  fp64_heavy: "instructions",
  transcendental_heavy: "instructions",
  matrix_cores_unused: "roofline",
  instruction_cache_misses: "memory",
};

export function EvidenceChips({ evidence, side }: { evidence: Evidence[]; side: Side }) {
  const hasRow = (key: string | null) => side.blocks.some((block) => block.tables.some((table) => table.rows.some((row) => row.key === key)));
  return (
    <>
      {evidence.map(({ key, name, value, unit, metric }) => {
        const text = (
          <>
            {name} <b>{unit === "%" ? percent(value) : `${number(value)} ${unit}`}</b>
          </>
        );
        return hasRow(metric) ? (
          <a key={key} class="chip" title="Show the nearest metric" href={href({ view: "metrics", metric, block: null })}>
            {text}
          </a>
        ) : (
          <span key={key} class="chip">
            {text}
          </span>
        );
      })}
    </>
  );
}

export function Locations({ locations, side }: { locations: Location[]; side: Side }) {
  return (
    <>
      {locations.map(({ file, line, address, text, share_percent }) => {
        const place = side.run.files.findIndex(({ path }) => path === file);
        return (
          <a class="location" href={href({ view: "source", line: place < 0 || line === null ? null : `${place}:${line}` })}>
            <span>{file === null ? `0x${(address ?? 0).toString(16)}` : `${shorten(file.split("/").at(-1) ?? "", 40)}:${line}`}</span>
            <code>{shorten(text ?? "", 300)}</code>
            <span class="muted" title="This line's part">
              {percent(share_percent)}
            </span>
          </a>
        );
      })}
    </>
  );
}

function Card({ finding, side, before }: { finding: Finding; side: Side; before: Finding[] | undefined }) {
  const chart = CHART_OF[finding.kind];
  const old = before?.find((each) => each.kind === finding.kind);
  return (
    <li class={`finding ${finding.severity}`}>
      <div class="heading">
        <h3>{finding.title}</h3>
        {before && <span class="muted">{old ? `baseline ${old.saving_percent.toFixed(0)}%` : "new"}</span>}
        <span class="saving" title={`Severity: ${finding.severity}. A rough estimate, which orders the list.`}>
          {finding.saving_percent < 1 ? "saves little" : `could save about ${finding.saving_percent.toFixed(0)}%`}
        </span>
      </div>
      <p>{finding.detail}</p>
      <p>
        <b>Try:</b> {finding.advice}
      </p>
      <Locations locations={finding.locations} side={side} />
      <div class="chips">
        <EvidenceChips evidence={finding.evidence} side={side} />
        <a class="chip" href={href({ view: chart })}>
          {CHARTS[chart]} →
        </a>
      </div>
    </li>
  );
}

export function Findings({ current, baseline }: ViewProps) {
  const findings = current.detail?.diagnosis?.findings ?? [];
  const before = baseline?.detail?.diagnosis?.findings;
  const gone = before?.filter((old) => !findings.some((each) => each.kind === old.kind)) ?? [];
  return (
    <Panel
      title="Findings"
      csv={() => [
        ["finding", "severity", "saving_percent", "detail", "advice"],
        ...findings.map((each) => [each.title, each.severity, each.saving_percent, each.detail, each.advice]),
      ]}
    >
      {findings.length === 0 && (
        <p class="muted">No rule found a fault.{current.detail?.diagnosis?.verdict.unit && " To go faster, give the unit that limits this kernel less to do."}</p>
      )}
      <ol class="findings">
        {findings.map((finding) => (
          <Card key={finding.kind} finding={finding} side={current} before={before} />
        ))}
      </ol>
      {gone.length > 0 && (
        <p class="gone">
          <b>Gone since the baseline:</b> {gone.map((each) => each.title).join("; ")}.
        </p>
      )}
    </Panel>
  );
}
