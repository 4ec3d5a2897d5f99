import { expect } from "@playwright/test";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { LONG_NAME, MANY, MARKUP, manyDuration, pathOf } from "./recordings";
import { test } from "./report";

test("keys change the view, kernel and theme, and the URL brings them back", async ({ report, page }) => {
  await report.open("simulated");
  for (const key of ["j", "t", "]"]) await page.keyboard.press(key);
  await report.settled("comparison");
  await expect(page.locator("main .empty")).toContainText("wavetank analyze -p OLD -p NEW");
  await page.keyboard.press("/");
  await report.settled("metrics");
  await page.keyboard.press("/");
  await page.keyboard.type("bank conflict");
  await expect(page).toHaveURL(/search=bank\+conflict/);
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await expect(page.locator('select[aria-label="Kernel"]')).toHaveValue("1");
  await expect(page.locator(".metric-table tbody tr").first()).toContainText(/conflict/i);
  await expect(page.locator(".metric-table tbody tr").filter({ hasNotText: /conflict/i })).toHaveCount(0);
  await page.goBack();
  await report.settled("comparison");
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toContainText("Next and previous kernel");
});

test("a link that is followed just after typing is not undone", async ({ report, page }) => {
  await report.open("simulated", "view=metrics");
  await page.getByRole("searchbox").evaluate((box: HTMLInputElement) => {
    // The URL's delayed update runs between the link and its `hashchange`.
    const delayed: (() => void)[] = [];
    const { setTimeout } = window;
    Object.assign(window, { setTimeout: (action: () => void) => delayed.push(action) });
    box.value = "l2";
    box.dispatchEvent(new Event("input"));
    Object.assign(window, { setTimeout });
    document.querySelector<HTMLElement>('aside a[href*="view=timeline"]')?.click();
    delayed.forEach((action) => action());
  });
  await report.settled("timeline");
});

test("a URL that names nothing in the report opens the overview", async ({ report }) => {
  await report.open("simulated", "view=x&run=7&kernel=-1&dispatch=1e9&gpu=%&per=x&baseline=9.9&theme=x");
  await expect(report.panel("Verdict")).toContainText("-bound");
});

test("a file that was cut short says so", async ({ report, page }) => {
  writeFileSync(pathOf("damaged.html"), readFileSync(pathOf("simulated.html"), "utf8").replace(/(id="chunk-0"[^>]*>.{40})[^<]*/, "$1"));
  await report.page.goto(pathToFileURL(pathOf("damaged.html")).href);
  await expect(page.locator(".empty")).toContainText("damaged or cut short");
});

test("findings link to a metric's row, a chart and a source line", async ({ report, page }) => {
  await report.open("markup");
  await page.locator(".top-kernels tbody a", { hasText: "histogram" }).click();
  await report.settled();
  await page.locator('.finding a[href*="metric="]').first().click();
  await expect(page.locator(".metric-table .chosen")).toBeInViewport();
  await expect(page.locator(".metric-table .chosen .key")).toHaveText(new URLSearchParams(new URL(page.url()).hash.slice(1)).get("metric") ?? "");
  await page.goBack();
  await page.locator(".finding a", { hasText: "→" }).first().click();
  await expect(page.locator("main .chart").first()).toBeVisible();
  await page.goBack();
  await page.locator(".finding .location").first().click();
  await report.settled("source");
  await expect(page).toHaveURL(/line=0%3A\d/);
  await expect(page.locator("main")).toContainText(MARKUP);
});

test("a name of 10 kB with markup stays text in every view and in a spreadsheet", async ({ report, page }) => {
  await report.open("markup", "view=kernels");
  const row = (await report.csv("Kernels")).find((each) => each.kernel?.includes("Tile"));
  expect(row?.kernel).toBe(`'${LONG_NAME}`);
  await report.choose("Kernel", row?.index ?? "");
  for (const view of await report.views()) {
    await report.show(view);
    for (const chart of await page.locator(".chart").all()) await chart.hover();
    await expect(page.locator("img")).toHaveCount(0);
    expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), view).toBe(0);
  }
  await report.show("overview");
  await page.locator(".verdict summary").click();
  await expect(page.locator(".verdict details > code")).toHaveText(LONG_NAME);
});

// Responsiveness is tested as a bound on what is drawn, since a time would depend on the machine's load.
test("10,000 dispatches make a small page that draws little at a time", async ({ report, page }) => {
  expect(statSync(pathOf("many.html")).size).toBeLessThan(10e6);
  await report.open("many");
  for (const view of await report.views()) {
    await report.show(view);
    expect(await page.locator("*").count(), view).toBeLessThan(6000);
  }
  await report.show("channels");
  await expect(page.locator("main .empty")).toContainText("Record");

  await report.show("dispatches");
  const longestFirst = Array.from({ length: MANY }, (_, id) => id).sort((a, b) => manyDuration(b) - manyDuration(a));
  const ids = page.locator(".list tbody td:first-child");
  await page.getByRole("button", { name: "Duration" }).click();
  await expect(ids).toHaveText(longestFirst.slice(0, 100).map(String));
  await page.getByRole("button", { name: "Next" }).click();
  await expect(ids.first()).toHaveText(String(longestFirst[100]));
  expect((await report.csv("Dispatches")).map((row) => Number(row.id))).toEqual(longestFirst);
  await report.choose("GPU", "1");
  await expect(page.locator(".list [role=status]")).toContainText("of 5,000");
  await page.getByRole("searchbox").fill("7777");
  await expect(ids).toHaveText(["7777"]);
  await page.locator(".list tbody a").click();
  await expect(page.locator("main .empty code")).toContainText("7777 --gui");
});
