// Chooses among the problems that the server has found, and sums them up at the top of the page.
import { anchor } from "./address.js";
import { counted, element } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */

/** These kinds are of the past, and stay true. So they show only beside the figures that they concern. */
const LASTING = ["gap", "rejected"];

/** @type {(ask: Asker) => Promise<Row[]>} */
export const problemsOf = async ask => (await ask("problems")).rows;

/** @type {(rows: Row[]) => number} */
export const lagOf = rows => Math.max(0, ...rows.filter(row => row.enabled).map(row => row.lag ?? 0));

/** @type {(scope: Scope, problem: Row) => boolean} */
const inRange = ({ view, range }, problem) => view !== "metrics" || problem.first_day <= range.to && range.from <= problem.last_day;

/** @type {(scope: Scope, metric: string, problem: Row) => boolean} */
export const concerns = (scope, metric, problem) =>
  inRange(scope, problem) && (problem.metrics.length === 0 || problem.metrics.includes(metric));

/** @type {(scope: Scope, problems: Row[]) => Row[]} */
export function shownProblems(scope, problems) {
  const showsFigures = scope.view === "metrics" || scope.view === "sets";
  return problems.filter(problem => !LASTING.includes(problem.kind) || showsFigures && concerns(scope, scope.metric.metric, problem));
}

/** @type {(scope: Scope, problems: Row[], progress: Row[]) => string} */
function summary(scope, problems, progress) {
  const lag = lagOf(progress), known = progress.length > 0 && progress.every(row => !row.enabled || row.lag !== null);
  const [first] = shownProblems(scope, problems).filter(problem => problem.kind !== "gap");
  const rejects = problems.some(problem => problem.kind === "rejected");
  // After a drain no worker is left, and yet all is counted.
  const onlyIdle = problems.every(problem => problem.kind === "no-worker" || problem.kind === "gap");
  if (first && onlyIdle && known && lag === 0) return "Up to date, but no worker is counting";
  if (first) return first.brief || "Figures may be wrong";
  if (rejects) return "Events were rejected";
  if (!known) return "Lag unknown";
  if (lag > 0) return `${counted(lag, "record")} behind`;
  return problems.length > 0 ? "Up to date, but with a gap" : "Up to date";
}

/** It is green only if nothing is amiss. @type {(scope: Scope, ask: Asker) => Card} */
export const status = (scope, ask) => ({
  name: "status", className: "status",
  failed: () => [element("span", { className: "bad" }, "Not available")],
  async load() {
    const [all, { rows }] = await Promise.all([problemsOf(ask), ask("progress")]);
    const problems = all.filter(problem => !LASTING.includes(problem.kind) || inRange(scope, problem));
    const mood = problems.some(problem => problem.fails) ? "bad" : problems.length > 0 ? "warn" : rows.length > 0 ? "good" : "";
    const text = summary(scope, problems, rows), view = text.endsWith("rejected") ? "letters" : "progress";
    return [anchor({ view, rejected_by: null, open: null }, { className: mood }, text)];
  },
});
