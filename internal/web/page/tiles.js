// A tile for each metric: its figure for the range, and the change from the range before.
import { link } from "./address.js";
import { Refusal } from "./ask.js";
import { lengthOf, plus } from "./days.js";
import { measureOf } from "./kinds.js";
import { endingOn, hasDays, sliceOf } from "./scope.js";
import { element, exact, heading } from "./text.js";

/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./scope.js").Metric} Metric */

/** @type {(scope: Scope) => import("./days.js").Range} */
export const rangeBefore = ({ range }) => endingOn(plus(range.from, -1), range);

/** @type {(text: string, className?: string) => HTMLElement} */
const remark = (text, className = "") => element("small", { className }, text);

/** @type {(scope: Scope) => Card[]} */
export const tiles = scope => scope.metrics.map(metric => ({
  name: "tile " + metric.metric, className: "tile",
  link: { href: link({ metric: metric.metric, open: null }), ariaCurrent: String(metric === scope.metric) },
  head: [element("h2", {}, heading(metric.metric))],
  load: hasDays(metric) ? figure(scope, metric) : size(scope, metric),
  failed: error => [element("b", { title: error.message }, "–"),
    error instanceof Refusal ? remark("not for this choice") : remark("cannot be read", "bad")],
}));

/** @type {(scope: Scope, metric: Metric) => Card["load"]} */
const size = ({ site }, metric) => async ask => {
  const [{ value }] = await ask("size", { metric: metric.metric, site });
  return [element("b", {}, exact(value)), remark(measureOf(metric).meaning)];
};

/** @type {(scope: Scope, metric: Metric) => Card["load"]} */
const figure = (scope, metric) => async (ask, early) => {
  const { params, lacking } = sliceOf(scope, metric), measure = measureOf(metric);
  if (lacking.length > 0) return [element("b", {}, "–"), remark("has no " + lacking.join(" or "))];
  /** @type {(range: import("./days.js").Range) => Promise<number|null>} */
  const total = async range => {
    const [row] = await ask(measure.question, { ...params, ...measure.params, ...range });
    return row?.[measure.lines[0].column] ?? measure.empty;
  };
  const now = await total(scope.range), shown = [element("b", {}, now === null ? "–" : measure.spell(now)), remark(measure.meaning)];
  const before = rangeBefore(scope);
  if (before.from < metric.stored_from) return shown;
  early(...shown.map(node => node.cloneNode(true)));
  const earlier = await total(before).catch(() => null);
  // A part of one day beside the whole of another would always look like a fall.
  const todayOnly = lengthOf(scope.range) === 1 && scope.range.to === metric.today;
  if (earlier === null || now === null) return shown;
  return [shown[0], todayOnly ? remark(`${measure.spell(earlier)} yesterday`) : change(now, earlier, metric, measure.spell), shown[1]];
};

/** @type {(now: number, earlier: number, metric: Metric, spell: (value: number) => string) => HTMLElement} */
function change(now, earlier, { kind }, spell) {
  const title = `${spell(earlier)} before`;
  if (now === earlier) return element("span", { className: "change", title }, "0%");
  const share = Math.abs(now / earlier - 1), size = earlier > 0 ? exact(100 * share, share < 0.1 ? 1 : 0) + "%" : "from " + spell(earlier);
  const mood = kind === "histogram" ? "" : now > earlier ? "good" : "bad"; // a larger amount may be either
  return element("span", { className: "change " + mood, title }, (now > earlier ? "↑ " : "↓ ") + size);
}
