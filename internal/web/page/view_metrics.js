// The view of a metric that has days: its chart, its rankings, and what else its kind can show.
import { anchor } from "./address.js";
import { csvButton, titled } from "./board.js";
import { errorChart, legend, lineChart } from "./chart.js";
import { lengthOf, shortDay, spellTime } from "./days.js";
import { measureOf } from "./kinds.js";
import { pointsOf, stepOf, stepsOf, valuesAt } from "./points.js";
import { sliceOf } from "./scope.js";
import { heatMap, ranking } from "./tables.js";
import { aside, counted, element, exact, heading, percent, quiet, sum } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */

const FEW = 10, MANY = 200;

/** @type {(scope: Scope, ask: Asker) => {lead: Card[], cards: Card[]}} */
export function metricView(scope, ask) {
  const { metric } = scope, { lacking } = sliceOf(scope, metric);
  if (lacking.length > 0) {
    const text = `${heading(metric.metric)} is not counted by ${lacking.join(" or ")}. Take that filter away, or choose another metric.`;
    return { lead: [{ name: "lacking " + metric.metric, className: "lead", load: async () => [quiet(text)] }], cards: [] };
  }
  const dimensions = new Set(metric.revisions.flatMap(revision => revision.dimensions));
  const hasMembers = metric.kind === "hll" || metric.kind === "bitmap";
  const cards = [
    metric.key && topOf(scope, "key"),
    ...[...dimensions].map(name => topOf(scope, name)),
    metric.kind === "bitmap" && lengthOf(scope.range) <= 366 && calendar(scope),
    hasMembers && scope.range.from <= metric.today && actives(scope),
    metric.audited && accuracy(scope, ask),
  ];
  return { lead: [overTime(scope)], cards: cards.filter(Boolean) };
}

/** @type {(scope: Scope, by: string) => Row} */
const groupedBy = (scope, by) => ({ ...sliceOf(scope, scope.metric).params, ...measureOf(scope.metric).params, by });

/** @type {(scope: Scope) => Card} */
function overTime(scope) {
  const { metric } = scope, measure = measureOf(metric), step = stepOf(scope), params = groupedBy(scope, step);
  const steps = Object.entries(stepsOf(scope)).map(([name, text]) =>
    anchor({ step: name }, { ariaCurrent: String(name === step) }, text));
  return {
    name: `chart ${metric.metric} ${step}`, className: "lead",
    head: titled(heading(metric.metric), "", steps.length > 1 && element("span", { className: "choices" }, ...steps),
      csvButton(metric.metric, measure.question, params)),
    async load(ask) {
      const [rows, gaps] = await Promise.all([ask(measure.question, params), ask("gaps", { limit: 0 })]);
      const points = pointsOf(scope, step, rows), marks = marksOf(scope, gaps);
      const lines = measure.lines.map(line =>
        ({ ...line, spell: measure.spell, values: valuesAt(points, rows, step, line.column, measure.empty) }));
      const whole = lines[0].values.filter((_, i) => !points[i].partial && !points[i].unknown);
      const hasMean = step === "day" && measure.empty === 0 && whole.length > 1;
      const mean = hasMean && `Mean of ${counted(whole.length, "whole day")}: ${measure.spell(sum(whole, Number) / whole.length)}`;
      const part = step === "day" ? "Today so far" : step === "time" ? "Not over yet" : `Part of a ${step}`;
      return [lineChart(points, lines, marks), legend(
        ...lines.length > 1 ? lines.map(line => ({ color: line.color, text: line.label })) : [],
        ...mean ? [{ text: mean }] : [],
        ...points.some(point => point.partial) ? [{ color: "main", shape: "dashed", text: part }] : [],
        ...marks.map(mark => ({ color: mark.color, shape: "upright", text: `${shortDay(mark.day)}: ${mark.text}` })),
      )];
    },
  };
}

/** @type {(scope: Scope, gaps: Row[]) => import("./chart.js").Mark[]} */
function marksOf({ metric, range }, gaps) {
  const changed = metric.revisions.slice(1).map(revision => ({ day: revision.first_day, color: "muted", text: "definition changed" }));
  const byDay = Map.groupBy(gaps.filter(gap => gap.metrics.includes(metric.metric)), gap => gap.noticed_at.slice(0, 10));
  const lost = [...byDay].map(([day, found]) =>
    ({ day, color: "bad", text: `a gap of ${counted(sum(found, gap => gap.records), "record")} was noticed` }));
  return [...changed, ...lost].filter(({ day }) => range.from <= day && day <= range.to);
}

/** The keys, or a dimension's values. A click on one filters by it. @type {(scope: Scope, by: string) => Card} */
function topOf(scope, by) {
  const { metric } = scope, measure = measureOf(metric), name = by === "key" ? metric.key : by;
  const opened = scope.open === by, limit = opened ? MANY : FEW;
  // For unfiltered sums, scores gives the same several times faster.
  const quick = by === "key" && metric.kind === "zset" && scope.filters.length === 0;
  const [question, params] = quick ? ["scores", sliceOf(scope, metric).params] : [measure.question, groupedBy(scope, by)];
  return {
    name: `top ${metric.metric} ${by}`, className: "card",
    head: titled(heading(name), "", csvButton(`${metric.metric}_by_${name}`, question, { ...params, limit: 0 })),
    async load(ask) {
      const found = await ask(question, { ...params, limit: limit + 1 });
      const rows = found.slice(0, limit).map(row => quick ? { key: row.key, value: row.score } : row);
      if (rows.length === 0) return [quiet("Nothing on these days.")];
      const others = scope.filters.filter(text => !text.startsWith(name + "=")), hasCount = measure.size === "count";
      const entries = rows.map(row => ({
        name: row[by], size: row[measure.size], change: { filter: [...others, `${name}=${row[by]}`], open: null },
        cells: [...hasCount ? [exact(row.count)] : [], ...measure.lines.map(line => measure.spell(row[line.column]))],
      }));
      const more = found.length > limit;
      return [
        ranking(["", ...hasCount ? ["Count"] : [], ...measure.lines.map(line => line.label)], entries),
        opened && more && aside(`These are the first ${MANY}. The CSV has them all.`),
        (opened || more) && anchor({ open: opened ? null : by }, { className: "more" }, opened ? "Show fewer" : "Show more"),
      ];
    },
  };
}

/** @type {(scope: Scope) => Card} */
function calendar(scope) {
  const params = groupedBy(scope, "day"), points = pointsOf(scope, "day");
  return {
    name: "calendar " + scope.metric.metric, className: "card",
    head: titled("Calendar", "", csvButton(scope.metric.metric, "breakdown", params)),
    load: async ask => heatMap(points, valuesAt(points, await ask("breakdown", params), "day", "value", 0)),
  };
}

/** @type {(scope: Scope) => string} */
const unfiltered = scope => scope.filters.length > 0 ? "of the whole site, without the filters" : "";

/** @type {(scope: Scope) => Card} */
function actives(scope) {
  const { metric, site } = scope, range = { from: scope.range.from, to: [scope.range.to, metric.today].sort()[0] };
  const params = { metric: metric.metric, site, ...range, windows: "1,7,30" };
  return {
    name: "actives " + metric.metric, className: "card",
    head: titled("Actives", unfiltered(scope) || "in the 1, 7 and 30 days up to each day",
      csvButton(metric.metric + "_active", "active", params)),
    async load(ask) {
      const rows = await ask("active", params), points = pointsOf({ ...scope, range }, "day");
      const lines = [["Monthly", "active_30", "main"], ["Weekly", "active_7", "second"], ["Daily", "active_1", "warn"]]
        .map(([label, column, color]) => ({ label, color, spell: exact, values: valuesAt(points, rows, "day", column, 0) }));
      const latest = lines.map(({ label, color, values }) => ({ color, text: `${label} ${values.at(-1)?.toLocaleString("en") ?? "–"}` }));
      const when = range.to === metric.today ? "with today so far" : "on " + shortDay(range.to);
      return [lineChart(points, lines), legend(...latest, { text: when })];
    },
  };
}

const BOUND = 0.0081;

/** The exact counts are costly, so a day that has ended comes from its rollup. @type {(scope: Scope, ask: Asker) => Card} */
function accuracy(scope, askQuietly) {
  const { metric, site, range } = scope, params = { metric: metric.metric, site, ...range, quick: true };
  return {
    name: "accuracy " + metric.metric, className: "card",
    head: titled("Accuracy", unfiltered(scope) || "each day's estimate against its exact count",
      csvButton(metric.metric + "_error", "error-of-totals", params)),
    async load(ask) {
      const [totals, everySite, [{ rolled_at }]] = await Promise.all([
        ask("error-of-totals", params),
        askQuietly("error", { metric: metric.metric, ...range, quick: true }), // its alarms may be of other sites, and have a notice
        ask("last-rollup"),
      ]);
      const days = everySite.rows.filter(row => row.site === site), points = pointsOf(scope, "day");
      if (days.length === 0) return [quiet("Nothing was audited on these days.")];
      /** @type {(column: string) => string} */
      const rms = column => percent(Math.sqrt(sum(days, row => row[column] ** 2 * row.audited) / sum(days, row => row.audited)));
      const line = { label: "Error", color: "main", spell: percent, values: valuesAt(points, totals, "day", "error", null) };
      const within = totals.filter(row => Math.abs(row.error) <= BOUND).length;
      return [
        errorChart(points, line, BOUND),
        legend({ color: "second", shape: "band", text: `±0.81%: ${within} of ${counted(totals.length, "day")}` },
          { text: `RMS error of ${counted(sum(days, row => row.audited), "count")}: ${rms("rms_error")}; theory ${rms("expected_rms")}` }),
        rolled_at && aside(`Here, days that have ended are as of their rollups, last written ${spellTime(rolled_at)}.`),
      ];
    },
  };
}
