import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)));
const executablePath = process.env.WAVETANK_CHROMIUM ?? onPath.find(existsSync);
if (!executablePath) throw new Error("Chromium is not on PATH. Install it, or set WAVETANK_CHROMIUM.");

export default defineConfig({
  testDir: "tests",
  globalSetup: "./tests/recordings.ts",
  reporter: "list",
  workers: 2,
  fullyParallel: true,
  forbidOnly: true,
  timeout: 120_000,
  expect: { timeout: 15_000 },
  use: { viewport: { width: 1366, height: 768 }, actionTimeout: 15_000, launchOptions: { executablePath } },
});
