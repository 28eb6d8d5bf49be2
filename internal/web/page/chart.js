// Draws points as lines, or as dots around zero.
import { compact, element, fill } from "./text.js";

/** @typedef {import("./points.js").Point} Point */
/** @typedef {{label: string, color: string, values: (number|null)[], spell: (value: number) => string}} Line */
/** @typedef {{day: string, text: string, color: string}} Mark */
/** @typedef {Record<string, any>} Options */

const HEIGHT = 270;
/** How many points apart the labels may be. */
const STRIDES = [1, 2, 3, 4, 6, 7, 12, 14, 24, 28, 48, 60, 96, 180, 360, 720, 3600, 36_000];

/** @type {(name: string) => string} */
const color = name => getComputedStyle(document.body).getPropertyValue("--" + name).trim();

/** @type {(points: Point[], lines: Line[], marks?: Mark[]) => HTMLElement} */
export function lineChart(points, lines, marks = []) {
  const series = [], data = [];
  for (const { values, color: name } of lines) {
    const stroke = color(name), area = lines.length === 1 ? fade(stroke) : null;
    // A partial point would look like a fall, so the line to it is dashed.
    series.push({ stroke, width: 2, fill: area, points: { show: points.length <= 14, size: 5, fill: stroke, filter: alone } });
    data.push(values.map((value, i) => points[i].partial ? null : value));
    series.push({ stroke, width: 2, dash: [4, 5], fill: area, points: { size: 7, fill: color("card"), filter: () => partial(points) } });
    data.push(values.map((value, i) => [i - 1, i, i + 1].some(near => points[near]?.partial) ? value : null));
  }
  /** @type {(plot: any, low: number, high: number) => number[]} */
  const range = (_, low, high) => [Math.min(0, 1.08 * low), high > 0 ? 1.08 * high : 1];
  const whole = lines.every(line => line.values.every(value => Number.isInteger(value ?? 0)));
  /** @type {(n: number) => string} */
  const tick = n => whole && n % 1 ? "" : compact(n);
  return chart(points, lines, marks, data, { series, range, tick });
}

/** @type {(points: Point[]) => number[]} */
const partial = points => points.flatMap((point, i) => point.partial ? [i] : []);

/** A value with no neighbour has no line to show it. @type {(plot: any, series: number, showAll: boolean) => number[]|null} */
function alone(plot, series, showAll) {
  /** @type {(number|null)[]} */
  const values = plot.data[series];
  return showAll ? null : values.flatMap((value, i) => value !== null && (values[i - 1] ?? values[i + 1] ?? null) === null ? [i] : []);
}

/** @type {(stroke: string) => (plot: any) => CanvasGradient} */
const fade = stroke => ({ ctx, bbox }) => {
  const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
  gradient.addColorStop(0, stroke + "38");
  gradient.addColorStop(1, stroke + "04");
  return gradient;
};

/** Dots outside the band have another colour. @type {(points: Point[], line: Line, band: number) => HTMLElement} */
export function errorChart(points, line, band) {
  const reach = 1.15 * line.values.reduce((/** @type {number} */ most, value) => Math.max(most, Math.abs(value ?? 0)), 2 * band);
  const series = [line.color, "warn"].map(color)
    .map(stroke => ({ stroke, paths: () => null, points: { show: true, size: 6, fill: stroke } }));
  const data = [true, false].map(inside => line.values.map(value => Math.abs(value ?? 0) <= band === inside ? value : null));
  /** @type {(plot: any) => void} */
  const behind = plot => {
    const top = plot.valToPos(band, "y", true);
    plot.ctx.fillStyle = color("second") + "22";
    plot.ctx.fillRect(plot.bbox.left, top, plot.bbox.width, plot.valToPos(-band, "y", true) - top);
  };
  /** @type {(share: number) => string} */
  const tick = share => compact(100 * share) + "%";
  return chart(points, [line], [], data, { series, range: [-reach, reach], tick, behind });
}

/** @type {(points: Point[], lines: Line[], marks: Mark[], data: (number|null)[][], options: Options) => HTMLElement} */
function chart(points, lines, marks, data, { series, range, tick, behind }) {
  const tip = element("div", { className: "tip", hidden: true });
  const placed = marks.map(mark => ({ ...mark, at: points.findIndex(point => point.days.includes(mark.day)) }))
    .filter(mark => mark.at >= 0);
  const axis = { stroke: color("muted"), font: "11px " + getComputedStyle(document.body).fontFamily, ticks: { show: false } };
  const perDay = points.filter(point => point.days[0] === points[0].days[0]).length;
  const strides = perDay > 1 && perDay < points.length ? [1, 2, 7, 14, 28].map(days => days * perDay) : STRIDES;
  /** @type {(plot: any) => void} */
  const drawClear = plot => {
    plot.ctx.save();
    behind?.(plot);
    placed.forEach(mark => drawMark(plot, mark.at, color(mark.color)));
    plot.ctx.restore();
  };
  /** @type {(plot: any) => void} */
  const setCursor = ({ cursor: { idx, left }, over }) => {
    tip.hidden = idx === null;
    if (idx === null) return;
    fill(tip, ...describe(points[idx], idx, lines, placed));
    tip.style.left = Math.max(0, Math.min(left - tip.offsetWidth / 2, over.clientWidth - tip.offsetWidth)) + "px";
  };
  const plot = new uPlot({
    width: 300, height: HEIGHT, padding: [8, 20, 0, 0], legend: { show: false }, cursor: { y: false, drag: { x: false } },
    hooks: { drawClear: [drawClear], setCursor: [setCursor] },
    scales: { x: { time: false, range: [-0.3, points.length - 0.7] }, y: { range } },
    series: [{}, ...series],
    axes: [
      { ...axis, size: 28, space: 60, incrs: strides, grid: { show: false }, values: spellTicks(i => points[i]?.tick ?? "") },
      { ...axis, size: 46, space: 40, grid: { stroke: color("line"), width: 1 }, values: spellTicks(tick) },
    ],
  }, [points.map((_, i) => i), ...data]);
  plot.over.append(tip);
  return fitted(plot);
}

/** @type {(spell: (tick: number) => string) => (plot: any, ticks: number[]) => string[]} */
const spellTicks = spell => (_, ticks) => ticks.map(spell);

/** @type {(plot: any, at: number, stroke: string) => void} */
function drawMark({ ctx, bbox, valToPos }, at, stroke) {
  const width = devicePixelRatio;
  ctx.fillStyle = stroke;
  for (let y = 0; y < bbox.height; y += 6 * width) ctx.fillRect(valToPos(at, "x", true), bbox.top + y, 1.5 * width, 3 * width);
}

/** @type {(point: Point, at: number, lines: Line[], marks: (Mark & {at: number})[]) => HTMLElement[]} */
const describe = (point, at, lines, marks) => [
  element("b", {}, point.title, point.partial && " (a part)"),
  ...lines.map(({ label, values, spell }) => element("div", {}, label, element("b", {}, values[at] === null ? "–" : spell(values[at])))),
  ...marks.filter(mark => mark.at === at).map(mark => element("div", {}, mark.text)),
];

/** @type {(plot: any) => HTMLElement} */
function fitted(plot) {
  const box = element("div", { className: "chart" }, plot.root);
  const watcher = new ResizeObserver(() => {
    if (box.isConnected) return plot.setSize({ width: box.clientWidth, height: HEIGHT });
    watcher.disconnect();
    plot.destroy();
  });
  watcher.observe(box);
  return box;
}

/** @type {(...entries: {color?: string, shape?: string, text: string}[]) => HTMLElement} */
export const legend = (...entries) => element("ul", { className: "legend" }, ...entries.map(({ color: name, shape = "solid", text }) =>
  element("li", {}, name && element("i", { className: `${shape} ${name}` }), text)));
