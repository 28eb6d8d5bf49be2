// Works out what the address means today: which site, days, metric and filters.
import { address, pin } from "./address.js";
import { FIRST_DAY, isDay, lengthOf, plus } from "./days.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./days.js").Range} Range */
/** @typedef {Row & {revisions: Row[]}} Metric The newest revision's row of the question outline, with them all. */
/**
 * @typedef {object} Scope
 * @property {string} view
 * @property {string} site
 * @property {Range} range
 * @property {Range} typed The range as the fields have it, which may be reversed.
 * @property {number} days The number of latest days, or 0 for fixed ones.
 * @property {Metric[]} stored Every metric.
 * @property {Metric[]} metrics Those of the view.
 * @property {Metric} metric The one in detail. With none stored, it has only today and timezone.
 * @property {string[]} filters
 * @property {string|null} step
 * @property {string|null} open
 * @property {string} rejectedBy The metric whose dead letters are shown, or "" for all.
 */

const USUAL_DAYS = 30;

/** @type {(metric: Metric) => boolean} */
export const hasDays = metric => metric.kind !== "set" && metric.kind !== "list";

/** @type {(stored: Metric[]) => boolean} */
export const hasOnlySets = stored => stored.length > 0 && !stored.some(hasDays);

/** @type {(ask: Asker) => Promise<Scope>} */
async function readScope(ask) {
  const asked = address(), site = asked.get("site") ?? "";
  const { rows } = await ask("outline", { site });
  const stored = [...new Set(rows.map(row => row.metric))].map(name => {
    const revisions = rows.filter(row => row.metric === name);
    return { ...revisions.at(-1), revisions };
  });
  const view = ["sets", "progress", "letters"].find(name => name === asked.get("view")) ?? (hasOnlySets(stored) ? "sets" : "metrics");
  const metrics = inUsualOrder(stored.filter(metric => hasDays(metric) === (view !== "sets")));
  const none = { today: new Date().toISOString().slice(0, 10), timezone: "UTC", revisions: [] };
  /** @type {Metric} */
  const metric = metrics.find(m => m.metric === asked.get("metric")) ?? metrics[0] ?? none;
  return {
    view, site, stored, metrics, metric, ...readDays(asked, metric.today),
    filters: asked.getAll("filter").filter(text => text.includes("=")), step: asked.get("step"), open: asked.get("open"),
    rejectedBy: asked.get("rejected_by") ?? "",
  };
}

/** @type {(metrics: Metric[]) => Metric[]} */
function inUsualOrder(metrics) {
  /** @type {(metric: Metric) => number} */
  const weight = metric => ["views", "visitors"].indexOf(metric.metric);
  return metrics.toSorted((a, b) => weight(b) - weight(a));
}

/**
 * The latest days end on the site's today, whatever is stored.
 * @type {(asked: URLSearchParams, today: string) => Pick<Scope, "range"|"typed"|"days">}
 */
function readDays(asked, today) {
  const [first, last] = ["from", "to"].map(name => isDay(asked.get(name)) ? asked.get(name) : null);
  const length = Number(asked.get("days")?.match(/^[1-9]\d{0,3}$/) ?? USUAL_DAYS);
  const to = last ?? today, from = first ?? plus(to, 1 - length);
  return { typed: { from, to }, range: from <= to ? { from, to } : { from: to, to: from }, days: first || last ? 0 : length };
}

/**
 * The sites with figures in the range; those of any day up to today if that lacks the scope's.
 * @type {(scope: Scope, ask: Asker) => Promise<Row[]>}
 */
export async function sitesOf({ view, site, range, metric }, ask) {
  const undated = view === "sets";
  const { rows } = await ask("busiest-sites", { ...range, undated });
  const found = address().has("site") ? rows.some(row => row.site === site) : rows.length > 0;
  return found ? rows : (await ask("busiest-sites", { to: metric.today, undated })).rows;
}

/**
 * An address with no site gets the busiest, and with no days either, the latest that have figures.
 * @type {(ask: Asker) => Promise<Scope>}
 */
export async function settleScope(ask) {
  const scope = await readScope(ask);
  const [busiest] = address().has("site") ? [] : await sitesOf(scope, ask);
  if (!busiest) return scope;
  const daysAreOpen = !["days", "from", "to"].some(name => address().has(name));
  const ended = busiest.last_day > FIRST_DAY && busiest.last_day < scope.range.from;
  pin({ site: busiest.site, ...daysAreOpen && ended && endingOn(busiest.last_day, scope.range) });
  return readScope(ask);
}

/** A range as long as another. @type {(to: string, like: Range) => Range} */
export const endingOn = (to, like) => ({ from: plus(to, 1 - lengthOf(like)), to });

/**
 * The days whose change is shown, and those of the period before. A part of today would always look like a fall,
 * so both end before it, and there is none for today alone. Nor is there for days before the site's first.
 * @type {(range: Range, metric: Metric) => {now: Range, before: Range}|null}
 */
export function comparison(range, metric) {
  const to = range.to < metric.today ? range.to : plus(metric.today, -1), back = -lengthOf(range);
  const before = { from: plus(range.from, back), to: plus(to, back) };
  const hadBegun = metric.site_from > FIRST_DAY && metric.site_from <= before.from;
  return range.from <= to && hadBegun ? { now: { from: range.from, to }, before } : null;
}

/**
 * The parameters that choose a metric's figures. A filter applies to each metric that has a dimension or a key of its name.
 * @type {(scope: Scope, metric: Metric) => {params: Row, lacking: string[]}}
 */
export function sliceOf({ site, range, filters }, metric) {
  const filter = [], lacking = new Set();
  for (const text of filters) {
    const name = text.split("=")[0];
    if (metric.revisions.some(revision => revision.dimensions.includes(name))) filter.push(text);
    else if (name === metric.key) filter.push("key" + text.slice(name.length));
    else lacking.add(name);
  }
  return { params: { metric: metric.metric, site, ...range, filter }, lacking: [...lacking] };
}
