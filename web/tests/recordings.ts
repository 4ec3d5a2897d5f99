// Makes the recordings that the tests open, and for each its page and its `--format json`.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export const MARKUP = `</script><img src="https://example.invalid/x" onerror="console.error('ran')"><!--`;
export const LONG_NAME = `=1+1,${MARKUP}${"Tile<float, 4>::".repeat(640)}`;
export const MANY = 10_000;

const profiles = join(process.env.WAVETANK_REFERENCE ?? "", "profiles");
export const hasReal = Boolean(process.env.WAVETANK_REFERENCE) && existsSync(profiles);

export const pathOf = (name: string) => join(process.env.WAVETANK_PAGES ?? "", name);

async function wavetank(...args: string[]): Promise<string> {
  if (!process.env.WAVETANK) throw new Error("Set WAVETANK to the wavetank executable.");
  return (await promisify(execFile)(process.env.WAVETANK, args, { maxBuffer: 2 ** 28 })).stdout;
}

async function writePage(name: string, selection: string[], questions: Record<string, string[]> = {}) {
  const analyze = ["analyze", ...selection];
  await wavetank(...analyze, "--html", pathOf(`${name}.html`));
  for (const [question, flags] of Object.entries(questions)) {
    writeFileSync(pathOf(`${name}.${question}.json`), await wavetank(...analyze, "--format", "json", "--all", ...flags));
  }
}

function edit(path: string, change: (text: string) => string) {
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

/** The demos have no line table, so this gives them one, with markup in its path and text and in a kernel's name. */
function markUp(from: string, to: string) {
  cpSync(from, to, { recursive: true });
  const quoted = `"${LONG_NAME.replaceAll('"', '""')}"`;
  edit(join(to, "pmc_perf.csv"), (text) => text.replace('"mandelbrot"', () => quoted));
  edit(join(to, "instructions.json"), (text) => {
    const profile = JSON.parse(text) as { files: unknown[]; kernels: { name: string; functions: { instructions: { source: unknown }[] }[] }[] };
    profile.files = [{ path: "/src/<b>kernel.hip", text: Array.from({ length: 8 }, (_, line) => `line${line + 1}(); ${MARKUP}\n`).join("") }];
    for (const kernel of profile.kernels) {
      if (kernel.name === "mandelbrot") kernel.name = LONG_NAME;
      kernel.functions.flatMap((each) => each.instructions).forEach((instruction, place) => (instruction.source = [0, 1 + (place % 8)]));
    }
    return JSON.stringify(profile);
  });
}

/** Dispatch N takes a time that no other does, and runs on GPU N % 2. Most counters are left out. */
function multiply(from: string, to: string) {
  mkdirSync(to);
  cpSync(join(from, "sysinfo.csv"), join(to, "sysinfo.csv"));
  const [header = [], ...rows] = readFileSync(join(from, "pmc_perf.csv"), "utf8").trim().split("\n").map((line) => line.split(",").slice(0, 60));
  const lines = Array.from({ length: MANY }, (_, id) => {
    const start = id * 100_000;
    const own: Record<string, number> = { Dispatch_ID: id, GPU_ID: id % 2, Start_Timestamp: start, End_Timestamp: start + manyDuration(id) };
    return header.map((name, column) => own[name] ?? rows[id % rows.length]?.[column]);
  });
  writeFileSync(join(to, "pmc_perf.csv"), [header, ...lines].map((line) => `${line.join(",")}\n`).join(""));
}

export const manyDuration = (id: number) => 50_000 + ((id * 7919) % MANY);

const QUESTIONS = { all: [], first: ["-k", "0"], second: ["-k", "1", "-n", "per_wave"] };

async function simulated() {
  await wavetank("demo", "--profile", "--no-roof", "--gpu", "mi210", "-p", pathOf("simulated"));
  markUp(pathOf("simulated"), pathOf("markup"));
  multiply(pathOf("simulated"), pathOf("many"));
  await Promise.all([
    writePage("simulated", [pathOf("simulated")], { ...QUESTIONS, dispatch: ["-d", "2"] }).then(() => writePage("markup", [pathOf("markup")])),
    writePage("many", [pathOf("many")]),
  ]);
}

async function real() {
  await writePage("real", [join(profiles, "mi200-mixbench"), "-d", "150-166"], QUESTIONS);
  await writePage("compared", ["-p", join(profiles, "mi200-vcopy"), "-p", join(profiles, "mi300x-vcopy")], { all: [] });
}

export default async function setUp() {
  process.env.WAVETANK_PAGES = mkdtempSync(join(tmpdir(), "wavetank-pages-"));
  await Promise.all([simulated(), hasReal && real()]);
  return () => rmSync(pathOf(""), { recursive: true });
}
