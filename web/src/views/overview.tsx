import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Diagnosis, KeyFigures } from "../data";
import { duration, number, percent, plural } from "../format";
import { type Side, type ViewProps, lacksKernel } from "../selection";
import { href } from "../state";
import { Change, KernelName, Limit } from "../ui/labels";
import { Empty, Panel } from "../ui/Panel";
import { EvidenceChips, Findings, Locations } from "./findings";
import { counterparts } from "./lists";
import "./overview.css";
import { SpeedOfLight } from "./speed-of-light";

const LISTED = 50;

function TopKernels({ current, baseline }: ViewProps) {
  const { kernels } = current.group;
  const counterpart = useMemo(() => baseline && counterparts(current, baseline), [current, baseline]);
  const chosen = useRef<HTMLTableRowElement>(null);
  useLayoutEffect(() => chosen.current?.scrollIntoView({ block: "nearest" }), [current.kernel]);
  return (
    <Panel
      title="Kernels by time"
      class="top-kernels"
      controls={kernels.length > 5 && <a href={href({ view: "kernels" })}>All {number(kernels.length)}</a>}
      csv={() => [
        ["index", "kernel", "percent", "calls", "mean_ns", "total_ns", "verdict"],
        ...kernels.map((each) => [each.index, each.name, each.percent, each.count, each.mean_ns, each.total_ns, each.headline]),
      ]}
    >
      <table class="data">
        <thead>
          <tr>
            <th>Kernel</th>
            <th class="num">Share</th>
            <th class="num">Mean</th>
            <th class="num">{counterpart ? "Change" : "Calls"}</th>
            <th>Limit</th>
          </tr>
        </thead>
        <tbody>
          {kernels.slice(0, LISTED).map((kernel) => (
            <tr key={kernel.index} class={kernel === current.kernel ? "chosen" : undefined} ref={kernel === current.kernel ? chosen : undefined}>
              <td class="kernel">
                <a href={href({ kernel: kernel.index, dispatch: null })} aria-current={kernel === current.kernel}>
                  <KernelName name={kernel.name} />
                </a>
              </td>
              <td aria-hidden="true">
                <span class="share" style={{ width: `${(100 * (kernel.percent ?? 0)) / (kernels[0]?.percent || 1)}%` }} />
              </td>
              <td class="num">{percent(kernel.percent)}</td>
              <td class="num">{duration(kernel.mean_ns)}</td>
              <td class="num">
                {counterpart ? <Change time before={counterpart(kernel.name)?.mean_ns} after={kernel.mean_ns} /> : number(kernel.count)}
              </td>
              <td>
                <Limit of={kernel} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

const figuresOf = (side: Side | null): KeyFigures | undefined => side?.dispatch ?? side?.kernel ?? undefined;

const TILES: [string, (side: Side | null) => number | null | undefined][] = [
  ["Duration", (side) => (side?.dispatch ? side.dispatch.duration_ns : side?.kernel?.mean_ns)],
  ["GFLOP/s", (side) => figuresOf(side)?.gflops],
  ["HBM GB/s", (side) => figuresOf(side)?.hbm_gb_per_s],
  ["Waves per CU", (side) => figuresOf(side)?.waves_per_cu],
];

export function Tiles({ current, baseline }: ViewProps) {
  return (
    <dl class="tiles">
      {TILES.map(([label, value], place) => {
        const format = place === 0 ? duration : number;
        return (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{format(value(current))}</dd>
            {baseline?.kernel && (
              <dd class="before">
                <Change time={place === 0} before={value(baseline)} after={value(current)} />
                {value(baseline) !== value(current) && ` · was ${format(value(baseline))}`}
              </dd>
            )}
          </div>
        );
      })}
    </dl>
  );
}

function Reasons({ diagnosis: { verdict }, side }: { diagnosis: Diagnosis; side: Side }) {
  return (
    <>
      <p>{verdict.explanation}</p>
      {verdict.not_judged.length > 0 && <p class="muted">Not judged, for lack of counters: {verdict.not_judged.join(", ")}.</p>}
      <Locations locations={verdict.locations} side={side} />
      <div class="chips">
        <EvidenceChips evidence={verdict.evidence} side={side} />
      </div>
    </>
  );
}

function Verdict(props: ViewProps) {
  const { current, baseline } = props;
  const { kernel, dispatch, detail } = current;
  const figures = figuresOf(current);
  if (!kernel || !figures) return null;
  return (
    <section class={`panel verdict ${figures.bound}`} aria-label="Verdict">
      <details key={kernel.index}>
        <summary title="Show the whole name">
          <KernelName name={kernel.name} />
          <span class="muted">{dispatch ? `dispatch ${dispatch.id}` : plural(kernel.count, "dispatch", "dispatches")}</span>
        </summary>
        <code tabIndex={0}>{kernel.name}</code>
      </details>
      <h2>{figures.headline}</h2>
      {detail?.diagnosis && <Reasons diagnosis={detail.diagnosis} side={current} />}
      <Tiles {...props} />
      {baseline && <p class="muted">{baseline.kernel ? `Baseline · ${baseline.kernel.headline}` : `${baseline.missing?.why} ${baseline.missing?.how}`}</p>}
    </section>
  );
}

export function Overview(props: ViewProps) {
  const lack = lacksKernel(props.current);
  return (
    <div class="overview">
      <div>
        <TopKernels {...props} />
        {!lack && <SpeedOfLight {...props} />}
      </div>
      <div>
        <Verdict {...props} />
        {lack ? (
          <section class="panel">
            <Empty {...lack} />
          </section>
        ) : (
          <Findings {...props} />
        )}
      </div>
    </div>
  );
}
