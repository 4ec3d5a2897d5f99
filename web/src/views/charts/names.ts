// Names points where there is room. ECharts can only hide a label that collides, or move it along one axis.
import { format } from "echarts/core";
import type { Colors } from "../../theme";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

type Point = [number, number];

export interface Name {
  at: Point;
  text: string;
  font: string;
  color: string;
  /** Drawn even where there is no room. */
  needed: boolean;
}

/** More would hide the points. */
const MOST = 24;
/** Bounds the time that a crowded plot takes. */
export const TRIED = 150;
const DISTANCES = [11, 24, 42, 64, 90, 120];
const DIRECTIONS: Point[] = [[1, 0], [-1, 0], [0.7, 0.7], [0.7, -0.7], [-0.7, -0.7], [-0.7, 0.7], [0, 1], [0, -1], [0.35, 0.94], [-0.35, -0.94]];

const meet = (a: Box, b: Box) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const within = (a: Box, b: Box) => a.x >= b.x && a.y >= b.y && a.x + a.width <= b.x + b.width && a.y + a.height <= b.y + b.height;
const around = ([x, y]: Point, reach: number): Box => ({ x: x - reach, y: y - reach, width: 2 * reach, height: 2 * reach });

/** Elements for a custom series. Earlier names get the nearer places, and a name that stands off has a line to its point. */
export function placeNames(names: Name[], points: Point[], obstacles: Box[], plot: Box, colors: Colors): object[] {
  const cells = new Map(points.map((point) => [point.map((part) => Math.round(part / 5)).join(), point]));
  const taken = [...obstacles, ...[...cells.values()].map((point) => around(point, 8))];
  const written: Box[] = [];
  return names.slice(0, TRIED).flatMap(({ at: [x, y], text, font, color, needed }) => {
    if (written.length >= MOST) return [];
    const [width, height] = [format.getTextRect(text, font).width + 4, 15];
    const places = DISTANCES.flatMap((distance) =>
      DIRECTIONS.map(([across, down]) => {
        const [x2, y2] = [x + across * distance, y + down * distance];
        const box = { x: x2 - (width * (1 - Math.sign(across))) / 2, y: y2 - (height * (1 - Math.sign(down))) / 2, width, height };
        const path = Array.from({ length: Math.floor(distance / 8) }, (_, step) => around([x + across * 8 * (step + 1), y + down * 8 * (step + 1)], 1));
        return { box, x2, y2, path };
      }),
    ).filter(({ box, path }) => within(box, plot) && !written.some((other) => meet(box, other) || path.some((part) => meet(part, other))));
    const place = places.find(({ box }) => !taken.some((other) => meet(box, other))) ?? (needed ? places[0] : undefined);
    if (!place) return [];
    const { box, x2, y2, path } = place;
    written.push(box);
    taken.push(...path);
    return [
      { type: "line", shape: { x1: x, y1: y, x2, y2 }, style: { stroke: colors.baseline } },
      { type: "text", x: box.x + 2, y: box.y + height / 2, z2: 1, style: { text, font, fill: color, verticalAlign: "middle", stroke: colors.surface, lineWidth: 3 } },
    ];
  });
}
