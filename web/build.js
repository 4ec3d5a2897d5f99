// Bundles the page into dist/, or into the folder given as the argument.
import { build } from "esbuild";
import { readFileSync, readdirSync } from "node:fs";
import { argv } from "node:process";

const BUNDLED = ["preact", "echarts", "zrender", "tslib"];

function notices(library) {
  const folder = `node_modules/${library}`;
  const files = readdirSync(folder).filter((name) => /^(LICENSE|NOTICE)/.test(name));
  const texts = files.sort().map((name) => readFileSync(`${folder}/${name}`, "utf8"));
  if (library === "echarts") texts.push(readFileSync(`${folder}/licenses/LICENSE-d3`, "utf8"));
  return `${library}\n\n${texts.join("\n").replaceAll("\r", "").replaceAll("*/", "* /")}`;
}

await build({
  entryPoints: { report: "src/main.tsx" },
  outdir: argv[2] ?? "dist",
  bundle: true,
  minify: true,
  format: "iife",
  target: "es2022",
  legalComments: "none",
  define: { "process.env.NODE_ENV": '"production"' },
  footer: { js: `/*! This file includes these libraries.\n\n${BUNDLED.map(notices).join("\n\n")}*/` },
});
