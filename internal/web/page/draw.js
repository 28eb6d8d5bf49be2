// Turns rows into elements. Users' text only ever becomes text nodes.

/** @typedef {Record<string, any>} Row */

export const DAY = 86400;
/** @type {(date: string) => number} */
export const seconds = date => Date.parse(date) / 1000;
/** @type {(time: number) => string} */
export const dateOf = time => new Date(time * 1000).toISOString().slice(0, 10);
/** @type {(n: number) => string} */
export const whole = n => Math.round(n).toLocaleString("en");
/** @type {(share: number) => string} */
export const percent = share => (100 * share).toFixed(2) + "%";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
/** @type {(time: number, parts: Intl.DateTimeFormatOptions) => string} */
const dayName = (time, parts) => new Date(time * 1000).toLocaleDateString("en", { ...parts, timeZone: "UTC" });
/** @type {(name: string) => string} */
const color = name => getComputedStyle(document.body).getPropertyValue("--" + name).trim();

/** @type {(tag: string, properties: Row, ...children: (Node|string)[]) => HTMLElement} */
export function element(tag, { share, ...properties }, ...children) {
  const e = Object.assign(document.createElement(tag), properties);
  if (share !== undefined) e.style.setProperty("--share", 100 * share + "%");
  e.append(...children);
  return e;
}

/** @type {(rows: Row[]) => HTMLElement} */
export const ranking = rows => element("ol", {}, ...rows.map(({ key, score }) =>
  element("li", { share: score / rows[0].score, title: key }, element("span", {}, key), element("b", {}, whole(score)))));

/** @type {(head: string[], lines: string[][]) => HTMLElement} */
export const grid = (head, lines) => element("table", {},
  element("tr", {}, ...head.map(name => element("th", {}, name))),
  ...lines.map(cells => element("tr", { title: cells[0] }, ...cells.map(cell => element("td", {}, cell)))));

/**
 * Every day from the first row to the last, with its row if it has one.
 * @type {(rows: Row[]) => [number, Row|undefined][]}
 */
function everyDay(rows) {
  const byDay = new Map(rows.map(row => [seconds(row.day), row])), first = seconds(rows[0].day);
  return Array.from({ length: (seconds(rows.at(-1).day) - first) / DAY + 1 }, (_, i) => [first + i * DAY, byDay.get(first + i * DAY)]);
}

/** @type {(rows: Row[]) => HTMLElement} */
export function heatMap(rows) {
  const days = everyDay(rows), most = Math.max(...rows.map(row => row.users)), roomy = days.length <= 49;
  const map = element("div", { className: "heat" }, ...["", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map(name => element("span", {}, name)));
  days.forEach(([time, row], i) => {
    const date = new Date(time * 1000), weekday = (date.getUTCDay() + 6) % 7, users = row?.users ?? 0;
    if (i === 0 || weekday === 0) {
      const label = roomy ? dayName(time, { month: "short", day: "numeric" }) : date.getUTCDate() <= 7 ? dayName(time, { month: "short" }) : "";
      map.append(element("span", {}, label), ...Array.from({ length: weekday }, () => element("i", {})));
    }
    map.append(element("i", { share: users / most, title: `${dateOf(time)}: ${whole(users)}` }, roomy ? compact(users) : ""));
  });
  return map;
}

/** @type {(box: HTMLElement, rows: Row[], values: ((row?: Row) => number|null)[], options: Row) => HTMLElement} */
function chart(box, rows, values, { series, label, range, hooks = {} }) {
  const days = everyDay(rows), steps = [1, 2, 7, 14, 30, 91, 365, 3650].map(n => n * DAY);
  const axis = { stroke: color("muted"), font: "11px Inter, system-ui, sans-serif", ticks: { show: false }, grid: { stroke: color("line"), width: 1 } };
  return new uPlot({
    width: box.clientWidth, height: 220, hooks, cursor: { y: false, drag: { x: false } }, padding: [8, 16, 0, 0],
    scales: { x: { time: false, range: (_, low, high) => [low - DAY / 2, high + DAY / 2] }, y: { range } },
    // With no pointer over the chart, the legend gives the last day.
    series: [{ label: "Day", text: dateOf }, ...series].map(({ text, ...one }) => ({ ...one, value(plot, _, i, at) {
      const value = plot.data[i][at ?? days.length - 1];
      return value == null ? "–" : text(value);
    } })),
    axes: [
      { ...axis, size: 28, space: 64, incrs: steps, grid: { show: false },
        values: (_, times) => times.map(time => dayName(time, days.length > 365 ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" })) },
      { ...axis, size: 52, values: (_, ticks) => ticks.map(label) },
    ],
  }, [days.map(([time]) => time), ...values.map(value => days.map(([, row]) => value(row)))]).root;
}

/** @type {(rows: Row[], box: HTMLElement) => HTMLElement} */
export function traffic(rows, box) {
  /** @type {(label: string, name: string) => Row} */
  const line = (label, name) => ({ label, stroke: color(name), fill: color(name) + "18", width: 2,
    points: { show: rows.length < 15 }, text: whole });
  return chart(box, rows, [row => row?.pv ?? 0, row => row?.uv ?? 0],
    { series: [line("Page views", "second"), line("Visitors", "main")], label: n => n % 1 ? "" : compact(n), range: (_, low, high) => [0, high * 1.1] });
}

const BOUND = 0.0081;

/** @type {(rows: Row[], box: HTMLElement) => HTMLElement} */
export function errors(rows, box) {
  const reach = 1.15 * Math.max(2 * BOUND, ...rows.map(row => Math.abs(row.error)));
  /** @type {(label: string, name: string) => Row} */
  const dots = (label, name) => ({ label, stroke: color(name), paths: () => null,
    points: { show: true, size: 7, fill: color(name) }, text: percent });
  /** @type {(inside: boolean) => (row?: Row) => number|null} */
  const where = inside => row => row && Math.abs(row.error) <= BOUND === inside ? row.error : null;
  /** @type {(plot: any) => void} */
  const band = plot => {
    const top = plot.valToPos(BOUND, "y", true);
    plot.ctx.save();
    plot.ctx.fillStyle = color("second") + "26";
    plot.ctx.fillRect(plot.bbox.left, top, plot.bbox.width, plot.valToPos(-BOUND, "y", true) - top);
    plot.ctx.restore();
  };
  return chart(box, rows, [where(true), where(false)], { series: [dots("Inside", "main"), dots("Outside", "warn")],
    label: share => +(100 * share).toFixed(1) + "%", range: [-reach, reach], hooks: { drawClear: [band] } });
}
