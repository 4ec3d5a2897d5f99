// What the URL's filters select. Views are given the result, fully loaded.
import { useMemo } from "preact/hooks";
import * as data from "./data";
import type { Block, Detail, Dispatch, Group, Kernel, Normalisation, Report, Run } from "./data";
import { useChunk } from "./load";
import { useParams } from "./state";
import type { Absence } from "./ui/Panel";

export interface Side {
  run: Run;
  /** The kernels on the chosen GPU. */
  group: Group;
  /** `null` for all kernels together, and in a baseline that lacks the kernel. */
  kernel: Kernel | null;
  dispatch: Dispatch | null;
  /** Of the dispatch, or else the kernel, or else the group. */
  detail: Detail | null;
  /** Why `detail` is `null`. */
  missing: Absence | null;
  /** In the chosen normalisation. Empty without `detail`. */
  blocks: Block[];
}

export interface ViewProps {
  report: Report;
  current: Side;
  /** Another run, or another kernel of the same run. */
  baseline: Side | null;
  normalisation: Normalisation;
}

type Choice = Pick<Side, "run" | "group" | "kernel" | "dispatch"> & { unmatched?: boolean };

function groupOf(run: Run, gpu: string | null): Group {
  return run.groups.find((group) => String(group.gpu) === gpu) ?? (run.groups[0] as Group);
}

export function dispatchesOf(run: Run, group: Group, kernel: Kernel | null): Dispatch[] {
  return run.dispatches.filter((each) => (!kernel || each.kernel === kernel.index) && (group.gpu === null || each.gpu === group.gpu));
}

function chooseCurrent(report: Report, params: URLSearchParams): Choice {
  const run = report.runs[Number(params.get("run") ?? NaN)] ?? (report.runs.at(-1) as Run);
  const group = groupOf(run, params.get("gpu"));
  const id = Number(params.get("dispatch") ?? NaN);
  const dispatch = (Number.isNaN(id) ? null : dispatchesOf(run, group, null).find((each) => each.id === id)) ?? null;
  const wanted = dispatch ? String(dispatch.kernel) : params.get("kernel");
  const kernel = wanted === "all" ? null : (group.kernels.find((each) => String(each.index) === wanted) ?? group.kernels[0] ?? null);
  return { run, group, kernel, dispatch };
}

/** `none`, a run's place (whose kernels are matched by name), or `RUN.KERNEL`. */
export function baselineParam(report: Report, run: Run, params: URLSearchParams): string {
  return params.get("baseline") ?? (run === report.runs[0] ? "none" : "0");
}

function chooseBaseline(report: Report, current: Choice, params: URLSearchParams): Choice | null {
  const [place, index] = baselineParam(report, current.run, params).split(".");
  const run = report.runs[Number(place)];
  if (!run) return null;
  const group = groupOf(run, params.get("gpu"));
  const kernel = group.kernels.find((each) => (index ? String(each.index) === index : each.name === current.kernel?.name)) ?? null;
  return { run, group, kernel, dispatch: null, unmatched: !kernel && Boolean(index ?? current.kernel) };
}

function absence(report: Report, { run, kernel, dispatch, unmatched }: Choice): Absence {
  if (unmatched) return { why: "The baseline has no kernel of this name.", how: "Choose one of its kernels under Baseline." };
  if (!kernel) return { why: "This page has no analysis of all kernels together.", how: "Choose a kernel." };
  return {
    why: `To stay small, this page has only the key figures of this ${dispatch ? "dispatch" : "kernel"}.`,
    how: `${report.budget} This command shows the rest:`,
    command: dispatch ? data.commandFor(run, "dispatch", dispatch.id) : data.commandFor(run, "kernel", kernel.index),
  };
}

function useSide(report: Report, choice: Choice | null, normalisation: Normalisation) {
  const detail = useChunk(choice && !choice.unmatched ? (choice.dispatch ?? choice.kernel ?? choice.group).detail : null);
  const side = useMemo<Side | null>(
    () =>
      choice && {
        ...choice,
        detail: detail ?? null,
        missing: detail ? null : absence(report, choice),
        blocks: detail ? data.blocksOf(choice.run, detail, normalisation) : [],
      },
    [choice?.group, choice?.kernel, choice?.dispatch, choice?.unmatched, detail, normalisation],
  );
  return { side, loading: detail === undefined };
}

export function useSelection(report: Report): ViewProps & { loading: boolean } {
  const params = useParams();
  const normalisation = data.NORMALISATIONS.find((each) => each === params.get("per")) ?? report.normalisation;
  const choice = chooseCurrent(report, params);
  const current = useSide(report, choice, normalisation);
  const baseline = useSide(report, chooseBaseline(report, choice, params), normalisation);
  return { report, current: current.side as Side, baseline: baseline.side, normalisation, loading: current.loading || baseline.loading };
}

/** For a view of one kernel: why it has nothing to show, if so. */
export function lacksKernel({ kernel, missing }: Side): Absence | null {
  return kernel ? missing : { why: "This view is of one kernel.", how: "Choose one under Kernel, above." };
}
