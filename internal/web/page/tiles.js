// A tile for each metric: its figure for the range, and the change from the range before.
import { Refusal } from "./ask.js";
import { shortDay } from "./days.js";
import { concerns, problemsOf } from "./health.js";
import { measureOf } from "./kinds.js";
import { comparison, hasDays, sliceOf } from "./scope.js";
import { element, exact, heading } from "./text.js";

/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./board.js").AskRows} AskRows */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./text.js").Child} Child */
/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./scope.js").Metric} Metric */

/** @type {(text: string, className?: string) => HTMLElement} */
const remark = (text, className = "") => element("small", { className }, text);

/** @type {(scope: Scope, ask: Asker) => Card[]} */
export const tiles = (scope, ask) => scope.metrics.map(metric => ({
  name: "tile " + metric.metric, className: "tile",
  link: { change: { metric: metric.metric, open: null }, current: metric === scope.metric },
  head: [element("h2", {}, heading(metric.metric))],
  async load(askRows, early) {
    const shown = await (hasDays(metric) ? figure(scope, metric, askRows, early) : size(scope, metric, askRows));
    const { rows } = await ask("progress").catch(() => ({ rows: [] })); // a notice tells of its failure
    const problems = await problemsOf(ask).catch(() => []);
    const rejected = problems.find(problem => problem.kind === "rejected" && concerns(scope, metric.metric, problem));
    const isOff = rows.some(row => row.metric === metric.metric && !row.enabled);
    return [...shown, isOff && remark("switched off", "warn"), rejected && remark(rejected.brief, "warn")];
  },
  failed: error => [element("b", { title: error.message }, "–"), excuse(error)],
}));

/** @type {(error: Error) => HTMLElement} */
function excuse(error) {
  if (!(error instanceof Refusal)) return remark("cannot be read", "bad");
  return remark(error.keptFrom ? `kept only from ${shortDay(error.keptFrom)}` : "not for this choice");
}

/** @type {(scope: Scope, metric: Metric, ask: AskRows) => Promise<Child[]>} */
async function size({ site }, metric, ask) {
  const [{ value }] = await ask("size", { metric: metric.metric, site });
  return [element("b", {}, exact(value)), remark(measureOf(metric).meaning)];
}

/** @type {(scope: Scope, metric: Metric, ask: AskRows, early: (...content: Child[]) => void) => Promise<Child[]>} */
async function figure(scope, metric, ask, early) {
  const { params, lacking } = sliceOf(scope, metric), measure = measureOf(metric);
  if (lacking.length > 0) return [element("b", {}, "–"), remark("has no " + lacking.join(" or "))];
  /** @type {(range: import("./days.js").Range) => Promise<number|null>} */
  const total = async range => {
    const [row] = await ask(measure.question, { ...params, ...measure.params, ...range });
    return row?.[measure.lines[0].column] ?? measure.empty;
  };
  const now = await total(scope.range), shown = [element("b", {}, now === null ? "–" : measure.spell(now)), remark(measure.meaning)];
  const compared = comparison(scope.range, metric);
  if (!compared) return shown;
  early(...shown.map(node => node.cloneNode(true)));
  const [later, earlier] = await Promise.all([compared.now, compared.before].map(days => total(days).catch(() => null)));
  if (later === null || earlier === null || later === 0 && earlier === 0) return shown;
  return [shown[0], change(later, earlier, metric, measure.spell), shown[1]];
}

/** @type {(now: number, earlier: number, metric: Metric, spell: (value: number) => string) => HTMLElement} */
function change(now, earlier, { kind }, spell) {
  const title = `${spell(now)} against ${spell(earlier)}`;
  const share = Math.abs(now / earlier - 1);
  if (share < 0.0005) return element("span", { className: "change muted", title }, "0%");
  const size = earlier > 0 ? exact(100 * share, share < 0.1 ? 1 : 0) + "%" : "from " + spell(earlier);
  const mood = kind === "histogram" ? "" : now > earlier ? "good" : "bad"; // a larger amount may be either
  return element("span", { className: "change " + mood, title }, (now > earlier ? "↑ " : "↓ ") + size);
}
