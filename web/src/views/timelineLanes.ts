// The timeline's rows, and how many dispatches become few enough shapes to draw.
import type { Dispatch } from "../data";
import { bytes } from "../format";
import type { Side } from "../selection";
import { kernelLabel } from "./charts/common";

/** A dispatch or a copy, in nanoseconds from the start of its run. */
export interface Span {
  start: number;
  end: number;
  name: string;
  /** A place in the palette. */
  series: number;
  gpu: number;
  dispatch: Dispatch | null;
}

export interface Lane {
  name: string;
  /** By start. */
  spans: Span[];
  end: number;
  /** All of a GPU's dispatches or copies, as against one kernel's. */
  isSummary: boolean;
  isBaseline: boolean;
}

/** One shape: a span, or several that are too small to tell apart. */
export interface Piece {
  lane: number;
  start: number;
  end: number;
  count: number;
  longest: Span;
}

const OWN_LANES = 7;
const OTHER = 7;
/** A lane has at most about twice this many pieces. */
const SLOTS = 160;

function spansOf({ run, group }: Side, seriesOf: (name: string) => number, closeGaps: boolean): Span[] {
  const names = new Map(group.kernels.map((kernel) => [kernel.index, kernel.name]));
  const dispatches = run.dispatches.flatMap((dispatch): Span[] => {
    const { start_ns: start, duration_ns, gpu } = dispatch;
    const name = names.get(dispatch.kernel);
    return start === null || duration_ns === null || name === undefined ? [] : [{ start, end: start + duration_ns, name, series: seriesOf(name), gpu, dispatch }];
  });
  const copies = run.copies.map((copy) => ({ start: copy.start_ns, end: copy.start_ns + copy.duration_ns, name: `${bytes(copy.bytes)} ${copy.kind}`, series: OTHER, gpu: copy.gpu, dispatch: null }));
  const spans = [...dispatches, ...copies].filter((span) => group.gpu === null || span.gpu === group.gpu).sort((a, b) => a.start - b.start);
  let [skipped, busyUntil] = [spans[0]?.start ?? 0, spans[0]?.start ?? 0];
  return spans.map((span) => {
    if (closeGaps) skipped += Math.max(0, span.start - busyUntil);
    busyUntil = Math.max(busyUntil, span.end);
    return { ...span, start: span.start - skipped, end: span.end - skipped };
  });
}

function lane(name: string, spans: Span[], isSummary: boolean, isBaseline = false): Lane {
  return { name, spans, isSummary, isBaseline, end: spans.reduce((end, span) => Math.max(end, span.end), 0) };
}

function summaries(spans: Span[], isBaseline: boolean): Lane[] {
  const gpus = [...new Set(spans.map((span) => span.gpu))].sort((a, b) => a - b);
  return gpus.flatMap((gpu) =>
    ["Dispatches", "Copies"].map((kind) => {
      const name = `${isBaseline ? `Baseline ${kind.toLowerCase()}` : kind}${gpus.length > 1 ? `, GPU ${gpu}` : ""}`;
      return lane(name, spans.filter((span) => span.gpu === gpu && (kind === "Copies") === !span.dispatch), true, isBaseline);
    }),
  );
}

/** The longest kernels and the chosen one have a lane and a colour each. A baseline in the same run is one more kernel's lane. */
export function lanesOf(current: Side, baseline: Side | null, closeGaps: boolean): Lane[] {
  const own = current.group.kernels.slice(0, OWN_LANES);
  if (current.kernel && !own.includes(current.kernel)) own[OWN_LANES - 1] = current.kernel;
  const places = new Map(own.map((kernel, place) => [kernel.name, place]));
  const seriesOf = (name: string) => places.get(name) ?? OTHER;
  const spans = spansOf(current, seriesOf, closeGaps);
  const ofSeries = (series: number) => spans.filter((span) => span.dispatch && span.series === series);
  const twin = baseline?.run === current.run ? baseline.kernel : null;
  return [
    ...(baseline && baseline.run !== current.run ? summaries(spansOf(baseline, seriesOf, closeGaps), true) : []),
    ...summaries(spans, false),
    ...(twin ? [lane(`Baseline: ${kernelLabel(twin.name, 24)}`, spans.filter((span) => span.dispatch?.kernel === twin.index), false, true)] : []),
    ...own.map((kernel, place) => lane(kernelLabel(kernel.name, 32), ofSeries(place), false)),
    lane("Other kernels", ofSeries(OTHER), false),
  ].filter((each) => each.spans.length);
}

export function piecesOf({ spans }: Lane, lane: number, from: number, to: number): Piece[] {
  const shown = spans.filter((span) => span.end >= from && span.start <= to);
  const slot = shown.length > 2 * SLOTS ? (to - from) / SLOTS : 0;
  const pieces: Piece[] = [];
  for (const span of shown) {
    const last = pieces.at(-1);
    if (last && span.start - last.start < slot && span.end - span.start < slot) {
      last.end = Math.max(last.end, span.end);
      last.count++;
      if (span.end - span.start > last.longest.end - last.longest.start) last.longest = span;
    } else {
      pieces.push({ lane, start: span.start, end: span.end, count: 1, longest: span });
    }
  }
  return pieces;
}
