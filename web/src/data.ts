// The data that crates/report/src/html embeds. Types that `analyze --format json` also has keep its names and shapes.
//
// The page is `<div id="app">`, then the chunks, then the script. Chunk N is `<script id="chunk-N">`, whose text is
// JSON, gzipped, in base64. Chunk 0 is the `Report`, which names the others. The page's policy forbids `fetch`, even
// of a `data:` URL.

/** The number of a chunk that holds a `T`. */
export type Chunk<T> = number & { readonly holds?: T };

export const NORMALISATIONS = ["per_kernel", "per_wave", "per_cycle", "per_second"] as const;
export type Normalisation = (typeof NORMALISATIONS)[number];

export interface Report {
  wavetank_version: string;
  /** Of several, the first is the baseline. */
  runs: Run[];
  /** The one that the command line asked for. */
  normalisation: Normalisation;
  /** Those in which the simulated runs' machines differ, with a value for each run. */
  parameters: { key: string; values: unknown[] }[];
  /** About the comparison. Each run has its own too. */
  warnings: string[];
  /** A sentence that says which kernels and dispatches get a `Detail`. */
  budget: string;
  /** A word or two for a table, and a phrase for a sentence. */
  stalls: Record<Stall | "issuing", { label: string; activity: string }>;
}

export interface Run {
  name: string;
  path: string;
  origin: "hardware" | { simulated: Simulation };
  system: { architecture: string; model: string; fields: [string, string][] };
  /** Of the simulated machine, by the keys that `--set` takes. */
  parameters: Record<string, unknown>;
  average: "ratio-of-sums" | "mean-of-ratios";
  warnings: string[];
  /** The first covers all GPUs. If there are several GPUs, one for each follows. */
  groups: Group[];
  /** As recorded. */
  dispatches: Dispatch[];
  /** Only a simulated recording has them. */
  copies: Copy[];
  /** With no points: those are in each `Kernel` and `Detail`. */
  roofline: Roofline;
  tables: Layout;
  /** The source that `KernelHotspots` refer to by place. */
  files: { path: string; text: Chunk<string> | null }[];
  /** Why no kernel has hotspots and how to get them, if so. */
  no_hotspots: string | null;
  /** See `commandFor`. */
  commands: { kernel: string; dispatch: string };
}

export interface Simulation {
  wavetank_version: string;
  machine: string;
  overrides: string[];
  command: string[];
  sampled: boolean;
  bad_ending: string | null;
}

export interface Group {
  gpu: number | null;
  total_ns: number | null;
  /** Those that the command line selected, the longest first. A kernel's place here need not be its `index`. */
  kernels: Kernel[];
  /** Of all these kernels together. */
  detail: Chunk<Detail> | null;
}

/** What every kernel and every dispatch has, whatever the budget. Figures have six significant digits. */
export interface KeyFigures {
  bound: Bound;
  /** Such as `Memory-bound: HBM bandwidth`. */
  headline: string;
  /** The highest speed-of-light bar. */
  busiest_unit: string | null;
  busiest_percent: number | null;
  gflops: number | null;
  hbm_gb_per_s: number | null;
  waves_per_cu: number | null;
}

export interface Kernel extends KeyFigures {
  /** What `-k` takes. It is the same in each group of a run. */
  index: number;
  /** Without the mark of its descriptor. Runs are matched by it. */
  name: string;
  count: number;
  total_ns: number | null;
  mean_ns: number | null;
  median_ns: number | null;
  min_ns: number | null;
  max_ns: number | null;
  percent: number | null;
  /** With six significant digits. */
  points: RooflinePoint[];
  /** `null` beyond the budget. */
  detail: Chunk<Detail> | null;
  /** `null` on hardware, and beyond the budget. They cover all of the kernel's dispatches, whatever the filters. */
  hotspots: Chunk<KernelHotspots> | null;
}

export interface Dispatch extends KeyFigures {
  id: number;
  /** A kernel's `index`. */
  kernel: number;
  gpu: number;
  start_ns: number | null;
  duration_ns: number | null;
  /** In work-items. */
  grid_size: number | null;
  workgroup_size: number | null;
  is_extrapolated: boolean;
  /** `null` beyond the budget. */
  detail: Chunk<Detail> | null;
}

export interface Copy {
  gpu: number;
  /** Such as `host to device`. */
  kind: string;
  bytes: number;
  start_ns: number;
  duration_ns: number;
}

/** The full analysis of a group, a kernel or a dispatch. */
export interface Detail {
  dispatches: number;
  mean_ns: number | null;
  /** `null` for several kernels together. */
  diagnosis: Diagnosis | null;
  /** For all floating-point work, and then for each precision in use. Empty for several kernels together. */
  points: RooflinePoint[];
  /** Those whose counters were recorded, from the CU outwards. */
  links: Link[];
  /** The share of a CU's wave slots that were in use, on average. */
  occupancy_percent: number | null;
  /** Empty if `diagnosis` has no occupancy. */
  occupancy_curves: OccupancyCurve[];
  /** Where the waves' time went, the largest part first. Counters tell only three parts apart. */
  wave_time: WaveTime[];
  /** How many times the cycle count exceeds what the durations allow. Metrics over cycles are too low by as much. */
  cycle_inflation: number | null;
  /** The cells of `Run.tables`, row by row. Read them through `blocksOf`. */
  cells: Record<Normalisation, PackedCell[]>;
}

/** The path into a level of memory: `lds` and `l1` from the CU, `l2` from the L1, the others from the L2. */
export interface Link {
  unit: "lds" | "l1" | "l2" | "hbm" | "remote";
  name: string;
  /** For the mean dispatch. The LDS and the L1 do not tell reads from writes. */
  bytes: number;
  read_bytes: number | null;
  write_bytes: number | null;
  gb_per_s: number | null;
  /** As on the unit's speed-of-light bar. */
  percent: number | null;
  is_saturated: boolean;
  /** The verdict names it. Waves can queue for a unit that is not saturated. */
  is_limit: boolean;
}

/** The waves that fit a CU if one resource changes and the others stay. */
export interface OccupancyCurve {
  resource: "vgprs" | "sgprs" | "lds_bytes" | "workgroup_size";
  name: string;
  /** The kernel's own amount, and its waves. */
  current: [number, number];
  /** Amounts and waves, ascending. Each holds for the amounts above the point before it. */
  points: [number, number][];
}

export interface WaveTime {
  /** A `Stall` or `issuing`; from counters, `waiting`, `issue_waiting` or `issuing`. */
  key: string;
  name: string;
  percent: number;
}

export type Bound = "compute" | "memory" | "latency" | "occupancy" | "launch_overhead" | "unknown";
export type Unit = "valu" | "matrix" | "scalar" | "lds" | "l1" | "l2" | "hbm" | "remote";

export interface Diagnosis {
  kernel: number;
  verdict: Verdict;
  speed_of_light: Utilisation[];
  occupancy: Occupancy | null;
  /** The most important first. */
  findings: Finding[];
}

export interface Verdict {
  bound: Bound;
  unit: Unit | null;
  headline: string;
  explanation: string;
  evidence: Evidence[];
  not_judged: string[];
  locations: Location[];
}

export interface Utilisation {
  unit: Unit;
  name: string;
  percent: number;
  achieved: number;
  peak: number;
  rate_unit: string;
  is_impossible: boolean;
}

export interface Occupancy {
  max_waves_per_cu: number;
  theoretical_waves_per_cu: number;
  workgroups_per_cu: number;
  limited_by: "wave_slots" | "vgprs" | "sgprs" | "lds" | "barriers";
  achieved_waves_per_cu: number | null;
  workgroups: number | null;
  workgroup_size: number;
  vgprs: number;
  sgprs: number;
  lds_bytes: number;
}

export interface Evidence {
  key: string;
  name: string;
  value: number;
  unit: string;
  /** The key of the nearest `Row`. */
  metric: string | null;
}

export type FindingKind =
  | "bank_conflicts"
  | "poor_coalescing"
  | "spills"
  | "divergence"
  | "too_few_workgroups"
  | "tail_effect"
  | "load_imbalance"
  | "low_occupancy"
  | "partial_waves"
  | "short_kernel"
  | "short_waves"
  | "uneven_l2_channels"
  | "low_cache_hit_rate"
  | "repeated_loads"
  | "atomics"
  | "remote_traffic"
  | "uncached_traffic"
  | "fp64_heavy"
  | "transcendental_heavy"
  | "matrix_cores_unused"
  | "instruction_cache_misses";

export interface Finding {
  kind: FindingKind;
  severity: "low" | "medium" | "high";
  saving_percent: number;
  title: string;
  detail: string;
  advice: string;
  evidence: Evidence[];
  locations: Location[];
}

export interface Location {
  file: string | null;
  line: number | null;
  address: number | null;
  text: string | null;
  share_percent: number;
}

export type CeilingSource = "measured" | "peak";
export type MemoryLevel = "hbm" | "l2" | "l1" | "lds";
export type Precision =
  | "fp16"
  | "fp32"
  | "fp64"
  | "matrix_f6_f4"
  | "matrix_f8"
  | "matrix_f16"
  | "matrix_bf16"
  | "matrix_f32"
  | "matrix_f64"
  | "matrix_i8";

export interface Roofline {
  source: CeilingSource;
  bandwidths: { level: MemoryLevel; gb_per_s: number; source: CeilingSource }[];
  rates: { precision: Precision; gflops: number; source: CeilingSource }[];
  notes: string[];
}

export interface RooflinePoint {
  kernel: number;
  /** `null` for all floating-point work together. */
  precision: Precision | null;
  gflops: number;
  intensities: { level: MemoryLevel; flops_per_byte: number }[];
}

export type Stall =
  | "vector_memory"
  | "scalar_memory"
  | "lds"
  | "barrier"
  | "fetch"
  | "dependency"
  | "vector_alu_busy"
  | "matrix_busy"
  | "scalar_busy"
  | "vector_memory_busy"
  | "lds_busy";

export interface Cost {
  cycles: number;
  percent: number;
  executions: number;
  issue_cycles: number;
  stall_cycles: Partial<Record<Stall, number>>;
  main_stall: Stall | null;
  active_lanes: number | null;
  cache_lines: number;
  ideal_cache_lines: number;
  l1_misses: number;
  l2_misses: number;
  bank_conflict_cycles: number;
  scratch_accesses: number;
}

export interface LineCost extends Cost {
  /** A place in `Run.files`. */
  file: number | null;
  line: number | null;
  text: string | null;
}

export interface InstructionCost extends LineCost {
  variant: number;
  address: number;
  function: string;
  text: string;
}

export interface KernelHotspots {
  kernel: number;
  dispatches: number;
  total: Cost;
  /** The costliest first. Empty if the code has no line table. */
  lines: LineCost[];
  /** In address order. */
  instructions: InstructionCost[];
}

/** Block 3 has the memory chart's figures, 10 the instruction mix, and 18 the L2 channels. */
export interface Block<R = Row> {
  id: string;
  name: string;
  tables: Table<R>[];
}

export interface Table<R = Row> {
  id: string;
  name: string;
  columns: string[];
  per_channel: boolean;
  rows: R[];
}

export interface Row {
  id: string;
  /** The same on every architecture, so runs are matched by it. */
  key: string;
  name: string;
  unit: string;
  explanation: string;
  /** One for each column. */
  cells: Cell[];
}

export interface Cell {
  value: number | null;
  /** Why there is no value. */
  blank?: string;
  /** Why no GPU could give this value. */
  impossible?: string;
}

/** A run's tables without their values. A row's units, in the order of `NORMALISATIONS`, and explanation are places in `texts`. */
export interface Layout {
  blocks: Block<{ id: string; key: string; name: string; units: number[]; explanation: number }>[];
  texts: string[];
}

/** A value, the reason for a blank, or a value and why it is impossible. */
export type PackedCell = number | string | [number, string];

function unpack(cell: PackedCell): Cell {
  if (typeof cell === "number") return { value: cell };
  return typeof cell === "string" ? { value: null, blank: cell } : { value: cell[0], impossible: cell[1] };
}

/** The tables as `analyze --format json` gives them. */
export function blocksOf(run: Run, detail: Detail, normalisation: Normalisation): Block[] {
  const cells = detail.cells[normalisation];
  const text = (place = 0) => run.tables.texts[place] ?? "";
  let next = 0;
  return run.tables.blocks.map((block) => ({
    ...block,
    tables: block.tables.map((table) => ({
      ...table,
      rows: table.rows.map(({ units, explanation, ...names }) => ({
        ...names,
        unit: text(units[NORMALISATIONS.indexOf(normalisation)]),
        explanation: text(explanation),
        cells: cells.slice(next, (next += table.columns.length)).map(unpack),
      })),
    })),
  }));
}

/** The command whose page has the full analysis of a kernel, by `index`, or of a dispatch, by `id`. */
export function commandFor(run: Run, what: "kernel" | "dispatch", number: number): string {
  return `${run.commands[what]} ${String(number)} --gui`;
}
