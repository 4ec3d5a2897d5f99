import { useMemo } from "preact/hooks";
import type { Dispatch, Kernel, KeyFigures } from "../data";
import { duration, number, percent } from "../format";
import { type Side, type ViewProps, dispatchesOf } from "../selection";
import { href, useParam } from "../state";
import { Segments } from "../ui/controls";
import { BOUNDS, Change, KernelName, Limit, change } from "../ui/labels";
import { type Column, List } from "../ui/List";

type Figure = number | null | undefined;

function figure<T>(key: string, title: string, value: (item: T) => Figure, format: (value: Figure) => string = number): Column<T> {
  return { key, title, value, show: (item) => format(value(item)) };
}

const KEY_FIGURES: Column<KeyFigures>[] = [
  { key: "limit", title: "Limit", kind: "text", value: (item) => BOUNDS[item.bound], show: (item) => <Limit of={item} /> },
  figure("gflop_per_s", "GFLOP/s", (item) => item.gflops),
  figure("hbm_gb_per_s", "HBM GB/s", (item) => item.hbm_gb_per_s),
  figure("waves_per_cu", "Waves/CU", (item) => item.waves_per_cu),
];

/** Finds what a kernel is compared with: its namesake in another run, or the one kernel that is the baseline. */
export function counterparts(current: Side, baseline: Side): (name: string) => Kernel | null | undefined {
  if (baseline.run === current.run) return () => baseline.kernel;
  const byName = new Map(baseline.group.kernels.map((kernel) => [kernel.name, kernel]));
  if (current.kernel && baseline.kernel) byName.set(current.kernel.name, baseline.kernel);
  return (name) => byName.get(name);
}

function compared<T>({ current, baseline }: ViewProps, name: (item: T) => string, time: (item: T) => Figure): Column<T>[] {
  if (!baseline) return [];
  const counterpart = counterparts(current, baseline);
  const before = (item: T) => counterpart(name(item))?.mean_ns;
  return [
    figure("baseline_mean_ns", "Baseline", before, duration),
    {
      key: "change_percent",
      title: "Change",
      value: (item) => change(before(item), time(item)),
      show: (item) => <Change time before={before(item)} after={time(item)} />,
    },
  ];
}

function named<T>(name: (item: T) => string, link: (item: T) => string): Column<T> {
  const show = (item: T) => (
    <a href={link(item)}>
      <KernelName name={name(item)} />
    </a>
  );
  return { key: "kernel", title: "Kernel", kind: "wide", value: name, show };
}

const BASELINE_NOTE = " The baseline is the mean time of its kernel.";

export function Kernels(props: ViewProps) {
  const { current, baseline } = props;
  const columns = useMemo((): Column<Kernel>[] => {
    const name = (kernel: Kernel) => kernel.name;
    return [
      figure("index", "#", (kernel) => kernel.index, String),
      named(name, (kernel) => href({ view: "overview", kernel: kernel.index, dispatch: null })),
      figure("percent", "Share", (kernel) => kernel.percent, percent),
      figure("total_ns", "Total", (kernel) => kernel.total_ns, duration),
      figure("calls", "Calls", (kernel) => kernel.count),
      figure("median_ns", "Median", (kernel) => kernel.median_ns, duration),
      figure("mean_ns", "Mean", (kernel) => kernel.mean_ns, duration),
      ...compared(props, name, (kernel) => kernel.mean_ns),
      ...KEY_FIGURES,
    ];
  }, [current, baseline]);
  const note = `A heading sorts, and a name opens the kernel.${baseline ? BASELINE_NOTE : ""}`;
  return <List title="Kernels" note={note} items={current.group.kernels} columns={columns} chosen={current.kernel} />;
}

const SCOPES = Object.entries({ all: "All kernels", kernel: "This kernel" });

export function Dispatches(props: ViewProps) {
  const { current, baseline } = props;
  const { run, group } = current;
  const [scope, setScope] = useParam("of", "all");
  const only = scope === "kernel" ? current.kernel : null;
  const items = useMemo(() => dispatchesOf(run, group, only), [run, group, only]);
  const columns = useMemo((): Column<Dispatch>[] => {
    const names = new Map(group.kernels.map((kernel) => [kernel.index, kernel.name]));
    const name = (dispatch: Dispatch) => names.get(dispatch.kernel) ?? "";
    const time = (dispatch: Dispatch) => dispatch.duration_ns;
    return [
      figure("id", "ID", (dispatch) => dispatch.id, String),
      named(name, (dispatch) => href({ view: "overview", kernel: dispatch.kernel, dispatch: dispatch.id })),
      ...(run.groups.length > 1 ? [figure<Dispatch>("gpu", "GPU", (dispatch) => dispatch.gpu, String)] : []),
      figure("start_ns", "Start", (dispatch) => dispatch.start_ns, duration),
      { key: "duration_ns", title: "Duration", value: time, show: (each) => `${each.is_extrapolated ? "≈ " : ""}${duration(time(each))}` },
      ...compared(props, name, time),
      figure("grid_size", "Grid", (dispatch) => dispatch.grid_size),
      figure("workgroup_size", "Workgroup", (dispatch) => dispatch.workgroup_size),
      ...KEY_FIGURES,
    ];
  }, [current, baseline]);
  const extrapolated = items.some((each) => each.is_extrapolated) ? " ≈ marks an extrapolated time." : "";
  const note = `A heading sorts, and a name opens the dispatch. Sizes are in work-items.${extrapolated}${baseline ? BASELINE_NOTE : ""}`;
  const filter = current.kernel && <Segments label="Dispatches of" value={scope} options={SCOPES} onChange={setScope} />;
  return <List title="Dispatches" note={note} items={items} columns={columns} chosen={current.dispatch} filter={filter} />;
}
