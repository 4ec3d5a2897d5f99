export type Rows = (string | number | null | undefined)[][];

function download(title: string, extension: string, type: string, content: string) {
  const link = document.createElement("a");
  link.download = `${title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "").slice(0, 60)}.${extension}`;
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A leading apostrophe keeps a spreadsheet from taking text for a formula. */
function field(value: Rows[number][number]): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = value.replace(/\p{Cc}/gu, " ").replace(/^(?=\s*[=+\-@])/, "'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function saveCsv(title: string, rows: Rows) {
  // Excel needs the byte-order mark to read UTF-8.
  download(title, "csv", "text/csv", `\uFEFF${rows.map((row) => `${row.map(field).join(",")}\r\n`).join("")}`);
}

const PAINT = [
  ...["fill", "fill-opacity", "opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "paint-order"],
  ...["stroke-linecap", "stroke-linejoin", "font-family", "font-size", "font-weight", "text-anchor", "dominant-baseline"],
];

/** The drawings go one below the other, with the style sheet's paint written into them. */
export function saveSvg(title: string, drawings: SVGSVGElement[]) {
  const sheet = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  let [width, height] = [0, 0];
  for (const drawing of drawings) {
    const copy = drawing.cloneNode(true) as SVGSVGElement;
    const copies = copy.querySelectorAll<SVGElement>("*");
    drawing.querySelectorAll("*").forEach((element, place) => {
      const style = getComputedStyle(element);
      for (const property of PAINT) copies[place]?.style.setProperty(property, style.getPropertyValue(property));
    });
    const box = drawing.getBoundingClientRect();
    copy.removeAttribute("style");
    for (const [name, value] of Object.entries({ y: height, width: box.width, height: box.height })) {
      copy.setAttribute(name, String(value));
    }
    sheet.append(copy);
    width = Math.max(width, box.width);
    height += box.height;
  }
  sheet.setAttribute("width", String(width));
  sheet.setAttribute("height", String(height));
  sheet.style.background = getComputedStyle(document.documentElement).getPropertyValue("--surface");
  // XML has no way to write most control characters.
  download(title, "svg", "image/svg+xml", new XMLSerializer().serializeToString(sheet).replace(/\p{Cc}/gu, " "));
}
