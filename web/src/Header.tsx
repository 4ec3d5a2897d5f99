import { useMemo } from "preact/hooks";
import { type Kernel, NORMALISATIONS, type Report, type Run } from "./data";
import { duration, plural, shorten } from "./format";
import { type Side, type ViewProps, baselineParam, dispatchesOf } from "./selection";
import { href, navigate, useParams } from "./state";
import { Select } from "./ui/controls";
import { Origin, runLabel } from "./ui/labels";

type Option = [string, string];

/** A menu stays short. The lists of kernels and dispatches reach the rest. */
function listed<T>(items: T[], chosen: T | null): T[] {
  const first = items.slice(0, 200);
  return chosen && !first.includes(chosen) ? [...first, chosen] : first;
}

const kernelLabel = (kernel: Kernel) => `${kernel.index}: ${shorten(kernel.name, 80)}`;

function baselineOptions(report: Report, current: Side, baseline: Side | null): Option[] {
  const several = report.runs.length > 1;
  const ofRun = (run: Run, place: number): Option[] => {
    const name = several ? `${runLabel(report, run)}, ` : "";
    const kernels = run === baseline?.run ? listed(baseline.group.kernels, baseline.kernel) : listed(run.groups[0]?.kernels ?? [], null);
    const whole: Option[] = run === current.run ? [] : [[String(place), `${name}same kernel`]];
    return [...whole, ...kernels.map((kernel): Option => [`${place}.${kernel.index}`, name + kernelLabel(kernel)])];
  };
  return [["none", "None"], ...report.runs.flatMap(ofRun)];
}

function Filters({ report, current, baseline, normalisation }: ViewProps) {
  const { run, group, kernel, dispatch } = current;
  const params = useParams();
  const namesake = (place: number) => report.runs[place]?.groups[0]?.kernels.find((each) => each.name === kernel?.name);
  const dispatches = useMemo(() => dispatchesOf(run, group, kernel), [run, group, kernel]);
  return (
    <div class="filters" role="group" aria-label="Filters">
      {report.runs.length > 1 && (
        <Select
          label="Run"
          value={String(report.runs.indexOf(run))}
          options={report.runs.map((each, place) => [String(place), runLabel(report, each)])}
          onChange={(place) => navigate({ run: place, kernel: namesake(Number(place))?.index ?? null, dispatch: null, gpu: null, baseline: null })}
        />
      )}
      {run.groups.length > 1 && (
        <Select
          label="GPU"
          value={String(group.gpu ?? "")}
          options={run.groups.map(({ gpu }) => [String(gpu ?? ""), String(gpu ?? "All")])}
          onChange={(gpu) => navigate({ gpu, dispatch: null })}
        />
      )}
      <Select
        label="Kernel"
        value={String(kernel?.index ?? "all")}
        options={[...listed(group.kernels, kernel).map((each): Option => [String(each.index), kernelLabel(each)]), ["all", "All together"]]}
        onChange={(index) => navigate({ kernel: index, dispatch: null })}
      />
      <Select
        label="Dispatch"
        value={String(dispatch?.id ?? "")}
        options={[
          ["", `All (${dispatches.length})`],
          ...listed(dispatches, dispatch).map((each): Option => [String(each.id), `${each.id}: ${duration(each.duration_ns)}`]),
        ]}
        onChange={(id) => navigate({ dispatch: id, kernel: kernel?.index ?? "all" })}
      />
      <Select
        label="Counts"
        value={normalisation}
        options={NORMALISATIONS.map((each) => [each, each.replace("_", " ")])}
        onChange={(per) => navigate({ per })}
      />
      <Select
        label="Baseline"
        value={baseline ? baselineParam(report, run, params) : "none"}
        options={baselineOptions(report, current, baseline)}
        onChange={(choice) => navigate({ baseline: choice })}
      />
    </div>
  );
}

export function Header(props: ViewProps) {
  const { report, current, baseline } = props;
  const { run, group } = current;
  const calls = group.kernels.reduce((sum, kernel) => sum + kernel.count, 0);
  const simulation = run.origin === "hardware" ? null : run.origin.simulated;
  const warnings = report.warnings.length + run.warnings.length;
  return (
    <header class="top">
      <div class="title">
        <h1 title={run.path}>{run.name}</h1>
        <Origin run={run} />
        <span class="muted summary">
          {run.system.model} ({run.system.architecture}) · {plural(calls, "dispatch", "dispatches")} of {plural(group.kernels.length, "kernel")} ·{" "}
          {duration(group.total_ns)}
          {simulation?.sampled && " · sampled"}
          {simulation?.overrides.map((each) => ` · ${each}`)}
        </span>
        {warnings > 0 && (
          <a class="badge warn" href={href({ view: "recording" })}>
            {plural(warnings, "warning")}
          </a>
        )}
        {baseline && baseline.run !== run && (
          <span class="against muted">
            <span class="summary">against {runLabel(report, baseline.run)}</span>
            <Origin run={baseline.run} />
          </span>
        )}
      </div>
      <Filters {...props} />
    </header>
  );
}
