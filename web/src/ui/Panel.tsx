import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Rows, saveCsv, saveSvg } from "../export";

/** Why there is nothing to show, and how to get it. */
export interface Absence {
  why: string;
  how?: string;
  command?: string;
}

export function Empty({ why, how, command }: Absence) {
  return (
    <div class="empty">
      <strong>{why}</strong>
      {how && <p>{how}</p>}
      {command && <code>{command}</code>}
    </div>
  );
}

interface Props {
  title: string;
  note?: ComponentChildren;
  controls?: ComponentChildren;
  /** Shown instead of the children. */
  empty?: Absence | null | false;
  /** The header row comes first. */
  csv?: () => Rows;
  class?: string;
  children?: ComponentChildren;
}

/** A titled card. It offers SVG export if it holds a `Chart` or an `<svg data-export>`. */
export function Panel({ title, note, controls, empty, csv, class: extra = "", children }: Props) {
  const body = useRef<HTMLDivElement>(null);
  const [drawn, setDrawn] = useState(false);
  useLayoutEffect(() => setDrawn(Boolean(body.current?.querySelector(".chart, svg[data-export]"))));
  const exportDrawings = () => saveSvg(title, [...(body.current?.querySelectorAll<SVGSVGElement>(".chart svg, svg[data-export]") ?? [])]);
  return (
    <section class={`panel ${extra}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="controls">
          {controls}
          {drawn && (
            <button class="quiet" title="Save as SVG" onClick={exportDrawings}>
              SVG
            </button>
          )}
          {csv && !empty && (
            <button class="quiet" title="Save as CSV" onClick={() => saveCsv(title, csv())}>
              CSV
            </button>
          )}
        </div>
      </header>
      {note && !empty && <p class="note">{note}</p>}
      <div class="body" ref={body}>
        {empty ? <Empty {...empty} /> : children}
      </div>
    </section>
  );
}
