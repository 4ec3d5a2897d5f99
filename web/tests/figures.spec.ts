// Each view's figures against `analyze --format json`.
import { expect } from "@playwright/test";
import type { Diagnosis } from "../src/data";
import { type Analysis, type Report, analysis, expectFigure, json, rowsOf, test } from "./report";

const ROUNDED = 0.0051;

async function expectFirstTable(report: Report, expected: Analysis) {
  const rows = expected.blocks[0]?.tables[0]?.rows ?? [];
  const shown = await report.page.locator(".metric-table").first().locator("tbody tr").evaluateAll((all) =>
    all.map((row) => ({ text: row.textContent, value: row.querySelector(".value")?.textContent })),
  );
  expect(shown).toHaveLength(rows.length);
  expect(rows.length).toBeGreaterThan(10);
  rows.forEach(({ explanation, cells: [cell] }, place) => {
    expectFigure(shown[place]?.value, cell?.value, ROUNDED);
    expect(shown[place]?.text).toContain(explanation);
    if (cell?.value === null) expect(shown[place]?.text).toMatch(/Blank: \w/);
  });
}

for (const [name, badge] of Object.entries({ real: "Real GPU", simulated: "Simulated" })) {
  test(`${name}: opens on the hottest kernel's verdict, bars and findings`, async ({ report, page }) => {
    await report.open(name);
    const { kernels, diagnoses } = analysis(name, "first");
    const { verdict, speed_of_light, findings } = diagnoses[0] as Diagnosis;
    await expect(page.locator(".title > .badge").first()).toHaveText(badge);
    await expect(report.panel("Verdict").locator("h2")).toHaveText(verdict.headline);
    await expect(report.panel("Verdict")).toContainText(verdict.explanation);
    await expect(page.locator(".finding h3")).toHaveText(findings.map((finding) => finding.title));
    const bars = await page.locator(".speed a").evaluateAll((all) => all.map((bar) => bar.getAttribute("aria-label")));
    expect(bars.slice(0, -1)).toEqual(speed_of_light.map((bar) => expect.stringContaining(`${bar.name}: ${bar.percent ? bar.percent.toFixed(1) : 0}%`)));
    const occupancy = diagnoses[0]?.occupancy;
    expectFigure(bars.at(-1), (100 * (occupancy?.achieved_waves_per_cu ?? NaN)) / (occupancy?.max_waves_per_cu ?? NaN), 0.05);
    const listed = await report.csv("Kernels by time");
    expect(listed).toHaveLength(kernels.length);
    kernels.forEach((kernel, place) => expectFigure(listed[place]?.total_ns, kernel.total_ns));
    expect(await report.saved("Speed of light", "SVG")).toMatch(/^<svg xmlns=.*Vector ALU/);
  });

  test(`${name}: the tables follow the kernel, dispatch and normalisation`, async ({ report }) => {
    await report.open(name, "view=metrics");
    await expectFirstTable(report, analysis(name, "first"));
    await report.choose("Kernel", "all");
    await expectFirstTable(report, analysis(name, "all"));
    await report.choose("Kernel", "1");
    await report.choose("Counts", "per_wave");
    await report.page.getByRole("link", { name: "Instruction Mix" }).click();
    const mix = analysis(name, "second").blocks.find((block) => block.id === "10")?.tables[0];
    const saved = await report.csv(`${mix?.id} ${mix?.name}`);
    expect(saved.map((row) => row.unit)).toEqual(mix?.rows.flatMap((row) => row.cells.map(() => row.unit)));
    mix?.rows.flatMap((row) => row.cells).forEach((cell, place) => expectFigure(saved[place]?.value, cell.value));
  });

  test(`${name}: the charts draw the analysis's figures`, async ({ report, page }) => {
    await report.open(name, "view=roofline&kernel=1&per=per_wave");
    const expected = analysis(name, "second");
    const rows = rowsOf(expected);
    const roofline = await report.csv("Roofline");
    for (const roof of expected.roofline.bandwidths) {
      expectFigure(roofline.find((row) => row.kind === "roof" && row.level === roof.level)?.gb_per_s, roof.gb_per_s);
    }
    const point = expected.roofline.points.find((each) => each.precision === null);
    expectFigure(roofline[0]?.gflops, point?.gflops);
    expectFigure(roofline[0]?.flops_per_byte, point?.intensities.find((each) => each.level === "hbm")?.flops_per_byte);
    await page.getByRole("button", { name: "L2", exact: true }).click();
    expectFigure((await report.csv("Roofline"))[0]?.flops_per_byte, point?.intensities.find((each) => each.level === "l2")?.flops_per_byte);
    expect(await report.saved("Roofline", "SVG")).toContain("FLOP");

    await report.show("memory");
    const hitRate = rows.find((row) => row.key === "chart.l2.hit_rate")?.cells[0]?.value;
    expectFigure(await page.locator('[data-metric="chart.l2.hit_rate"] .value').textContent(), hitRate, 0.02);

    await report.show("occupancy");
    const occupancy = expected.diagnoses[0]?.occupancy;
    await expect(report.panel("Vector registers")).toContainText(`${occupancy?.vgprs} registers, ${occupancy?.theoretical_waves_per_cu} waves`);

    await report.show("instructions");
    const mix = expected.blocks.find((block) => block.id === "10")?.tables[0]?.rows ?? [];
    const bars = await report.csv("Instruction mix");
    expect(bars.length).toBeGreaterThan(3);
    for (const bar of bars) expectFigure(bar.value, mix.find((row) => row.name === bar.name)?.cells[0]?.value);

    await report.show("channels");
    const requests = expected.blocks.flatMap((block) => block.tables).find((table) => table.per_channel && table.rows[0]?.key.includes(".requests"));
    const channels = await report.csv("L2 channels");
    expect(channels).toHaveLength(requests?.rows.length ?? -1);
    channels.forEach((channel, place) => expectFigure(Object.values(channel)[1], requests?.rows[place]?.cells[2]?.value));

    await report.show("source");
    if (name === "real") return expect(page.locator("main .empty")).toContainText("wavetank profile");
    // The listing draws only the rows in sight, and its CSV has them all.
    await expect(page.getByRole("group", { name: "Assembly" })).toContainText(/[sv]_[a-z]+/);
    expect((await report.csv("Source and assembly")).flatMap((row) => Object.values(row))).toContain("s_endpgm");
  });

  test(`${name}: the timeline and the list have every dispatch, and open it`, async ({ report, page }) => {
    await report.open(name, "view=timeline");
    const { dispatches } = analysis(name, "all");
    const spans = await report.csv("Timeline");
    await report.show("dispatches");
    const listed = await report.csv("Dispatches");
    expect(listed).toHaveLength(dispatches.length);
    dispatches.forEach(({ id, duration_ns }, place) => {
      expectFigure(listed[place]?.duration_ns, duration_ns);
      expectFigure(spans.find((span) => span.dispatch_id === String(id))?.duration_ns, duration_ns);
    });
    await page.locator(".list tbody a").nth(2).click();
    await report.settled("overview");
    await expect(report.panel("Verdict")).toContainText(`dispatch ${dispatches[2]?.id}`);
  });

  test(`${name}: every view draws with a baseline, in the dark, within the window`, async ({ report, page }) => {
    await report.open(name, "baseline=0.1&theme=dark");
    const views = await report.views();
    expect(views).toHaveLength(13);
    for (const view of views) {
      await report.show(view);
      await expect(page.locator("main .panel").first()).toBeVisible();
      await expect(page.locator("main")).not.toContainText(/NaN|undefined|\[object/);
      expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), view).toBe(0);
    }
  });
}

test("simulated: a dispatch has its own tables", async ({ report }) => {
  await report.open("simulated", "view=metrics&dispatch=2");
  await expectFirstTable(report, analysis("simulated", "dispatch"));
});

test("simulated: the source view sets the baseline's code below the kernel's", async ({ report }) => {
  await report.open("simulated", "view=source&kernel=1");
  const own = await report.csv("Source and assembly");
  await report.open("simulated", "view=source&kernel=0&baseline=0.1");
  expect(await report.csv("Baseline's source and assembly")).toEqual(own);
  expect(await report.csv("Source and assembly")).not.toEqual(own);
});

test("real: the roofline's names do not overlap, and the baseline has one", async ({ report, page }) => {
  await report.open("real", "view=roofline&kernel=1&baseline=0.2");
  const names = page.locator(".chart text", { hasText: "<" });
  await expect(names.filter({ hasText: "Baseline" })).toHaveCount(1);
  const boxes = await names.evaluateAll((all) => all.map((name) => name.getBoundingClientRect().toJSON() as DOMRect));
  expect(boxes.length).toBeGreaterThan(3);
  const overlapping = boxes.filter((a) => boxes.some((b) => a !== b && a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom));
  expect(overlapping).toEqual([]);
});

test("real: a kernel without arithmetic has its bandwidth on the roofline", async ({ report }) => {
  await report.open("compared", "view=roofline");
  const drawn = (await report.csv("Roofline")).find((row) => row.kind === "traffic" && row.run === "current");
  const hbm = json("compared", "all").runs[1]?.diagnoses[0]?.speed_of_light.find((bar) => bar.unit === "hbm");
  expectFigure(drawn?.gb_per_s, hbm?.achieved ?? NaN);
  await expect(report.panel("Roofline").locator(".chart")).toContainText("vecCopy moves");
});

test("real: a baseline on another GPU gives the changes of the JSON's comparison", async ({ report, page }) => {
  await report.open("compared");
  const { comparison } = json("compared", "all");
  expectFigure(await page.locator(".top-kernels .change").textContent(), comparison.kernels[0]?.mean_ns.change_percent[1], ROUNDED);
  await report.show("comparison");
  const rows = comparison.blocks.flatMap((block) => block.tables.flatMap((table) => table.rows));
  const moved = (await report.csv("Largest changes")).filter((row) => row.change_percent);
  expect(moved.length).toBeGreaterThan(50);
  for (const { key, change_percent } of moved) {
    expectFigure(change_percent, rows.findLast((row) => row.key === key)?.cells[0]?.change_percent[1], ROUNDED);
  }
  for (const view of (await report.views()).filter((each) => each !== "source")) {
    await report.show(view);
    await expect(page.locator("main"), view).toContainText(view === "roofline" ? /baseline|no point/i : /baseline/i);
  }
});
