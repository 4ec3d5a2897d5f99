import type { Link } from "../data";
import { bytes, compact, number, percent } from "../format";
import type { ViewProps } from "../selection";
import { Panel } from "../ui/Panel";
import { BaselineGap, Inflation, rowsByKey } from "./charts/common";
import { type Box, BOXES, BOX_WIDTH, type Figure, GAP, HEIGHT, WIDTH, WIRES, type Wire } from "./memoryLayout";

type Rows = ReturnType<typeof rowsByKey>;

/** The figures of one run. */
interface Source {
  rows: Rows;
  links: Link[];
}

interface Sources {
  now: Source;
  before: Source | null;
}

const valueOf = (source: Source, key: string) => source.rows.get(key)?.cells[0]?.value ?? null;
const linkOf = (source: Source | null, unit?: Link["unit"]) => source?.links.find((link) => link.unit === unit);

const flagOf = (link?: Link) => (link?.is_saturated ? "Saturated" : link?.is_limit ? "The limit" : null);

/** How far left of a value's end the baseline's must end. */
const clearance = (value: string) => Math.max(52, 8.2 * value.length + 8);

function textOf(source: Source, key: string): string {
  const [value, unit] = [valueOf(source, key), source.rows.get(key)?.unit ?? ""];
  if (unit === "%" && value !== null) return `${number(value)}%`;
  if (unit.startsWith("bytes")) return bytes(value);
  return Math.abs(value ?? 0) < 1e4 ? number(value) : compact(value);
}

/** A name at the left, and its value at the right with the baseline's before it. */
function Line({ figure: [name, key], x, y, width, now, before }: Sources & { figure: Figure; x: number; y: number; width: number }) {
  const row = now.rows.get(key);
  const cell = row?.cells[0];
  return (
    <g data-metric={key}>
      <title>{row ? `${row.explanation} (${row.unit})${cell?.blank ? `\nBlank: ${cell.blank}` : ""}` : "This GPU has no counter for it."}</title>
      <text class="name" x={x} y={y}>
        {name}
      </text>
      {before && (
        <text class="was" x={x + width - clearance(textOf(now, key))} y={y}>
          {textOf(before, key)}
        </text>
      )}
      <text class="value" x={x + width} y={y}>
        {textOf(now, key)}
      </text>
    </g>
  );
}

function Unit({ box, ...sources }: Sources & { box: Box }) {
  const { x, y, height, meter, figures } = box;
  const inner = { x: x + 10, width: BOX_WIDTH - 20 };
  const saturated = flagOf(linkOf(sources.now, box.unit));
  const filled = (source: Source) => (inner.width * Math.min(100, Math.max(0, (meter && valueOf(source, meter[1])) ?? 0))) / 100;
  const first = y + (meter ? 74 : 45);
  return (
    <g class={saturated ? "unit saturated" : "unit"}>
      <rect class="frame" x={x} y={y} width={BOX_WIDTH} height={height} rx={8} />
      <text class="title" x={inner.x} y={y + 21}>
        {box.name}
      </text>
      {box.caption?.map((text, place) => (
        <text key={text} class="name" x={inner.x} y={first + place * 18}>
          {text}
        </text>
      ))}
      {meter && (
        <>
          <Line figure={meter} y={y + 41} {...inner} {...sources} />
          <rect class="track" y={y + 48} height={7} rx={2} {...inner} />
          <rect class="meter" x={inner.x} y={y + 48} height={7} rx={2} width={filled(sources.now)} />
          {sources.before && <rect class="meter-was" x={inner.x} y={y + 56} height={3} width={filled(sources.before)} />}
        </>
      )}
      {figures.map((figure, place) => figure && <Line key={place} figure={figure} y={first + place * (box.pitch ?? 18)} {...inner} {...sources} />)}
    </g>
  );
}

function Connection({ wire, ...sources }: Sources & { wire: Wire }) {
  const { x, y, figures } = wire;
  const [link, earlier] = [linkOf(sources.now, wire.unit), linkOf(sources.before, wire.unit)];
  const busy = Boolean(link?.bytes) || figures.some(([, key]) => valueOf(sources.now, key));
  // The width shows the load.
  const half = busy ? 1.5 + Math.min(100, link?.percent ?? 0) / 14 : 0.75;
  const [left, right, head, middle] = [x + 2, x + GAP - 2, half + 4, x + GAP / 2];
  const outline = `M${left} ${y}l11 ${-head}v4H${right - 11}v-4L${right} ${y}l-11 ${head}v-4H${left + 11}v4Z`;
  const traffic = (it: Link) => (it.gb_per_s === null ? bytes(it.bytes) : `${number(it.gb_per_s)} GB/s`);
  const load = (it: Link) => (it.percent === null || !it.bytes ? "" : ` · ${percent(it.percent)}`);
  const above = y - head - 4 - (earlier ? 14 : 0);
  const moved: [string, (it: Link) => number | null][] =
    link?.read_bytes == null
      ? []
      : [
          ["Read", (it) => it.read_bytes],
          ["Written", (it) => it.write_bytes],
        ];
  const lines = { x: x + 6, width: GAP - 12 };
  const below = (place: number) => y + head + 13 + place * 15;
  return (
    <g class={`wire ${flagOf(link) ? "saturated" : busy ? "busy" : ""}`} data-link={wire.unit}>
      <path d={outline}>{link && <title>{`${link.name}: ${bytes(link.bytes)} in a dispatch`}</title>}</path>
      {link && (
        <text class="traffic" x={middle} y={above}>
          {traffic(link) + load(link)}
        </text>
      )}
      {link && earlier && (
        <text class="was centred" x={middle} y={above + 14}>
          {traffic(earlier) + load(earlier)}
        </text>
      )}
      {flagOf(link) && (
        <g class="flag">
          <rect x={middle - 42} y={above - 33} width={84} height={18} rx={9} />
          <text x={middle} y={above - 20}>
            {flagOf(link)}
          </text>
        </g>
      )}
      {figures.map((figure, place) => (
        <Line key={place} figure={figure} y={below(place)} {...lines} {...sources} />
      ))}
      {link &&
        moved.map(([name, amount], place) => (
          <g key={name}>
            <text class="name" x={lines.x} y={below(figures.length + place)}>
              {name}
            </text>
            {earlier && (
              <text class="was" x={lines.x + lines.width - clearance(bytes(amount(link)))} y={below(figures.length + place)}>
                {bytes(amount(earlier))}
              </text>
            )}
            <text class="value" x={lines.x + lines.width} y={below(figures.length + place)}>
              {bytes(amount(link))}
            </text>
          </g>
        ))}
    </g>
  );
}

const LINK_FIGURES = ["bytes", "read_bytes", "write_bytes", "gb_per_s", "percent"] as const;

export function Memory({ current, baseline, normalisation }: ViewProps) {
  const now = { rows: rowsByKey(current), links: current.detail?.links ?? [] };
  const before = baseline?.detail ? { rows: rowsByKey(baseline), links: baseline.detail.links } : null;
  const keys = [...BOXES.flatMap((box) => [box.meter, ...box.figures]), ...WIRES.flatMap((wire) => wire.figures)].flatMap((figure) => (figure ? [figure[1]] : []));
  const counted = now.links.length > 0 || keys.some((key) => key.includes("hit") && valueOf(now, key) !== null);
  const absence = { why: "The recording has none of the memory system's counters.", how: "Record with all counters, or simulate the program with wavetank profile." };
  const saturated = now.links.filter((link) => link.is_saturated).map((link) => link.name);
  const last = (value: () => number | null | undefined) => (before ? [value()] : []);
  return (
    <>
      <BaselineGap baseline={baseline} />
      <Inflation {...{ current, baseline }} />
      <Panel
        title="Memory chart"
        empty={current.missing ?? (!counted && absence)}
        note={
          <>
            <strong class={saturated.length ? "chart-caution" : ""}>{saturated.length ? `Saturated once the kernel is under way: ${saturated.join(", ")}.` : "No link is saturated."}</strong> A link's width and percentage show
            its share of the peak. Counts are {normalisation.replace("_", " ")}, bytes per dispatch, and latencies in cycles.{before && " Grey italics are the baseline."}
          </>
        }
        csv={() => [
          ["key", "name", "unit", "value", ...(before ? ["baseline"] : [])],
          ...now.links.flatMap((link) => LINK_FIGURES.map((figure) => [`link.${link.unit}`, link.name, figure, link[figure], ...last(() => linkOf(before, link.unit)?.[figure])])),
          ...keys.map((key) => [key, now.rows.get(key)?.name, now.rows.get(key)?.unit, valueOf(now, key), ...last(() => before && valueOf(before, key))]),
        ]}
      >
        <svg data-export class="memory-chart" viewBox={`-2 -2 ${WIDTH + 4} ${HEIGHT + 4}`} role="group" aria-label="The memory system, from the compute units to HBM">
          {BOXES.map((box) => (
            <Unit key={box.name} box={box} now={now} before={before} />
          ))}
          {WIRES.map((wire, place) => (
            <Connection key={place} wire={wire} now={now} before={before} />
          ))}
        </svg>
      </Panel>
    </>
  );
}
