// Where the memory chart's parts stand, and which metrics each shows.
import type { Link } from "../data";

/** A label, and the key of its metric. */
export type Figure = [string, string];

export interface Box {
  name: string;
  x: number;
  y: number;
  height: number;
  unit?: Link["unit"];
  /** A percentage, drawn as a bar. */
  meter?: Figure;
  /** `null` leaves a line empty. */
  figures: (Figure | null)[];
  pitch?: number;
  /** Lines of text, for a part without figures. */
  caption?: string[];
}

export interface Wire {
  x: number;
  y: number;
  unit?: Link["unit"];
  figures: Figure[];
}

export const BOX_WIDTH = 186;
export const GAP = 186;
export const WIDTH = 4 * BOX_WIDTH + 3 * GAP;
export const HEIGHT = 490;

const column = (place: number) => place * (BOX_WIDTH + GAP);
const after = (place: number) => column(place) + BOX_WIDTH;

export const BOXES: Box[] = [
  {
    name: "Compute units",
    x: 0,
    y: 0,
    height: HEIGHT,
    pitch: 22,
    figures: [
      ["Active CUs", "chart.gpu.active_cus"],
      ["All CUs", "gpu.cus"],
      ["Waves/CU", "wave.per_active_cu"],
      ["Wave life", "wave.life"],
      null,
      ["Waves", "chart.launch.waves"],
      ["Groups", "chart.launch.workgroups"],
      ["VGPRs", "chart.launch.vgprs"],
      ["SGPRs", "chart.launch.sgprs"],
      ["LDS size", "chart.launch.lds_bytes"],
      ["Scratch", "chart.launch.scratch_bytes"],
      null,
      ["VALU", "instructions.valu_and_mfma"],
      ["MFMA", "chart.instructions.mfma"],
      ["SALU", "chart.instructions.salu"],
      ["VMEM", "instructions.vmem_and_flat"],
      ["SMEM", "chart.instructions.smem"],
      ["LDS", "chart.instructions.lds"],
      ["GWS", "instructions.gds"],
      ["Branch", "chart.instructions.branch"],
    ],
  },
  { name: "LDS", unit: "lds", x: column(1), y: 0, height: 104, meter: ["Busy", "chart.lds.utilization"], figures: [["Latency", "chart.lds.latency"]] },
  {
    name: "Vector L1",
    unit: "l1",
    x: column(1),
    y: 116,
    height: 174,
    meter: ["Hit rate", "chart.l1.hit_rate"],
    figures: [
      ["Latency", "chart.l1.latency"],
      ["Coalesced", "chart.l1.coalescing"],
      ["Stalled", "chart.l1.stall_l2_request"],
    ],
  },
  { name: "Scalar cache", x: column(1), y: 302, height: 88, meter: ["Hit rate", "scache.hits_per_request"], figures: [["Latency", "scache.latency"]] },
  { name: "Instruction cache", x: column(1), y: 402, height: 88, meter: ["Hit rate", "icache.hits_per_request"], figures: [["Latency", "icache.latency"]] },
  {
    name: "L2",
    unit: "l2",
    x: column(2),
    y: 116,
    height: HEIGHT - 116,
    pitch: 22,
    meter: ["Hit rate", "chart.l2.hit_rate"],
    figures: [
      null,
      ["Reads", "chart.l2.reads"],
      ["Writes", "chart.l2.writes"],
      ["Atomics", "chart.l2.atomics"],
      null,
      ["Read lat.", "chart.l1.l2_read_latency"],
      ["Write lat.", "chart.l1.l2_write_latency"],
    ],
  },
  {
    name: "Fabric and HBM",
    unit: "hbm",
    x: column(3),
    y: 116,
    height: 230,
    pitch: 22,
    figures: [
      ["Reads", "chart.fabric.hbm_reads"],
      ["Writes", "fabric.hbm_writes_and_atomics"],
      null,
      ["Read lat.", "chart.fabric.read_latency"],
      ["Write lat.", "chart.fabric.write_latency"],
      ["Atomic lat.", "chart.atomic_latency"],
    ],
  },
  { name: "Host, other GPUs", unit: "remote", x: column(3), y: 402, height: 88, figures: [], caption: ["Memory beyond this", "GPU, over PCIe or xGMI"] },
];

const requests = (reads: string, writes: string, atomics: string): Figure[] => [
  ["Reads", reads],
  ["Writes", writes],
  ["Atomics", atomics],
];

export const WIRES: Wire[] = [
  { x: after(0), y: 64, unit: "lds", figures: [["Requests", "lds.requests"]] },
  { x: after(0), y: 186, unit: "l1", figures: requests("chart.l1.reads", "chart.l1.writes", "chart.l1.atomics") },
  { x: after(0), y: 336, figures: [["Reads", "chart.scache.requests"]] },
  { x: after(0), y: 440, figures: [["Fetches", "chart.icache.requests"]] },
  { x: after(1), y: 186, unit: "l2", figures: requests("chart.l1.l2_reads", "chart.l1.l2_writes", "chart.l1.l2_atomics") },
  { x: after(1), y: 336, figures: requests("chart.scache.l2_reads", "chart.scache.l2_writes", "chart.scache.l2_atomics") },
  { x: after(1), y: 440, figures: [["Reads", "icache.l2_reads"]] },
  { x: after(2), y: 186, unit: "hbm", figures: requests("fabric.reads", "fabric.writes", "chart.fabric.atomics") },
  { x: after(2), y: 440, unit: "remote", figures: [] },
];
