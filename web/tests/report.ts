import { type Locator, type Page, test as base, expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Block, Diagnosis, Dispatch, Kernel, Roofline, RooflinePoint } from "../src/data";
import { hasReal, pathOf } from "./recordings";

export interface Analysis {
  kernels: Kernel[];
  dispatches: Dispatch[];
  blocks: Block[];
  diagnoses: Diagnosis[];
  roofline: Roofline & { points: RooflinePoint[] };
}

interface Json {
  runs: Analysis[];
  comparison: {
    kernels: { mean_ns: { change_percent: number[] } }[];
    blocks: { tables: { rows: { key: string; cells: { change_percent: (number | null)[] }[] }[] }[] }[];
  };
}

export const json = (name: string, question: string) => JSON.parse(readFileSync(pathOf(`${name}.${question}.json`), "utf8")) as Json;
export const analysis = (name: string, question: string) => json(name, question).runs[0] as Analysis;
export const rowsOf = ({ blocks }: Analysis) => blocks.flatMap((block) => block.tables.flatMap((table) => table.rows));

export class Report {
  constructor(readonly page: Page) {}

  async open(name: string, fragment = "") {
    base.skip(!hasReal && ["real", "compared"].includes(name), "the real recordings are not under $WAVETANK_REFERENCE/profiles");
    await this.page.goto(`${pathToFileURL(pathOf(`${name}.html`))}#${fragment}`);
    await this.settled();
  }

  async settled(view = "") {
    await this.page.locator(`main[aria-busy=false]${view && `[data-view=${view}]`}`).waitFor();
    await expect(this.page.locator(".spinner")).toHaveCount(0);
  }

  async show(view: string) {
    await this.page.locator(`aside a[href*="view=${view}"]`).click();
    await this.settled(view);
  }

  async choose(label: string, value: string) {
    await this.page.locator(`select[aria-label="${label}"]`).selectOption(value);
    await this.settled();
  }

  async views(): Promise<string[]> {
    const links = await this.page.locator("aside a").evaluateAll((all) => all.map((link) => (link as HTMLAnchorElement).hash));
    return links.map((hash) => new URLSearchParams(hash.slice(1)).get("view") ?? "");
  }

  panel(title: string): Locator {
    return this.page.locator(`section[aria-label="${title}"]`);
  }

  async saved(title: string, format: "CSV" | "SVG"): Promise<string> {
    const download = this.page.waitForEvent("download");
    await this.panel(title).getByTitle(`Save as ${format}`).click();
    return readFileSync(await (await download).path(), "utf8");
  }

  /** A record for each row, by the header's names. */
  async csv(title: string): Promise<Record<string, string>[]> {
    const lines = (await this.saved(title, "CSV")).trim().split("\r\n");
    const fields = (line: string) => [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map((match) => match[1]?.replaceAll('""', '"') ?? match[2] ?? "");
    const [header = [], ...rows] = lines.map(fields);
    return rows.map((row) => Object.fromEntries(header.map((name, column) => [name, row[column] ?? ""])));
  }
}

/** Every test fails on a console error, an uncaught exception, or a request for anything but the page. */
export const test = base.extend<{ report: Report }>({
  report: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("request", (request) => !/^(blob:|data:|file:.*\.html(#|$))/.test(request.url()) && faults.push(request.url()));
    await page.route(/^https?:/, (route) => route.abort());
    await use(new Report(page));
    expect(faults).toEqual([]);
  },
});

/** The first number in `text` is `expected`, but for rounding. */
export function expectFigure(text: string | null | undefined, expected: number | null | undefined, tolerance = 1e-5) {
  const shown = /-?\d[\d.]*(e[-+]?\d+)?/.exec((text ?? "").replaceAll(",", "").replace("−", "-"))?.[0];
  if (expected == null) expect(shown).toBeUndefined();
  else expect(Math.abs(Number(shown) - expected), `${text} should be ${expected}`).toBeLessThanOrEqual(Math.abs(expected) * tolerance);
}
