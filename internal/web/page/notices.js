// Says what keeps the figures from being whole, and what to do about it.
import { anchor } from "./address.js";
import { longDay, spellRange, spellTime } from "./days.js";
import { endingOn, sitesOf } from "./scope.js";
import { code, counted, element, siteName, sum } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./text.js").Child} Child */

/** @type {(mood: "info"|"warn"|"bad", ...content: Child[]) => HTMLElement} */
export const notice = (mood, ...content) => element("p", { className: "notice " + mood }, ...content);
/** @type {(text: string, change: import("./address.js").Change) => HTMLElement} */
const action = (text, change) => anchor(change, {}, text);

/** A check that fails says so, as its silence would pass for good news. @type {(name: string, load: () => Promise<Child[]>) => Card} */
const check = (name, load) =>
  ({ name, className: "check", load, failed: error => [notice("bad", `Cannot check ${name}: ${error.message}`)] });

/** @type {(scope: Scope, ask: Asker) => Card[]} */
export function notices(scope, ask) {
  const { typed, range, view, stored } = scope;
  const reversed = view === "metrics" && typed.from > typed.to;
  return [
    check("the days", async () => [reversed && notice("info", `The first day is after the last, so this shows ${spellRange(range)}.`)]),
    check("the progress", async () => ofProgress(scope, await ask("progress"))),
    check("for gaps", async () => ofGaps(scope, (await ask("gaps", { limit: 0 })).rows)),
    ...view === "metrics" && stored.length > 0 ? [check("the site's days", async () => ofEmptyDays(scope, await sitesOf(scope, ask)))] : [],
  ];
}

/** These are the costliest, so the page asks them last. @type {(scope: Scope, ask: Asker) => Card[]} */
export const alarms = ({ stored, range }, ask) => stored.filter(metric => metric.audited).map(({ metric }) =>
  check("the estimates of " + metric, async () => {
    const raised = (await ask("error", { metric, ...range, quick: true })).rows.filter(row => row.alarms > 0);
    const sites = [...new Set(raised.map(row => row.site))];
    return [sites.length > 0 && notice("bad",
      `Alarm: ${counted(sum(raised, row => row.alarms), "estimate")} of ${metric} strayed too far from the exact count, `,
      `last on ${longDay(raised[raised.length - 1].day)}, for `,
      ...sites.slice(0, 5).flatMap(site => [action(siteName(site), { view: null, site, metric, filter: null }), ", "]),
      sites.length > 5 && `and ${sites.length - 5} more, `, "so rows may be lost or damaged, though a lone alarm can be chance. ",
      code(`headcount query error --alarms --metric ${metric}`), " lists them, and ",
      code(`headcount metric update ${metric} --from ${raised[0].day}`), " counts those days again, if Kafka still has them.")];
  }));

/** @type {(row: Row) => number} */
const read = row => row.counted + row.ignored + row.rejected;
/** @type {(rows: Row[]) => number} */
const lagOf = rows => Math.max(0, ...rows.filter(row => row.enabled).map(row => row.lag ?? 0));

/**
 * The metrics whose lag is over a minute of the mean traffic, as a flush's worth is always there. With no days, the mean is not known.
 * @type {(scope: Scope, rows: Row[]) => Row[]}
 */
function farBehind({ stored }, rows) {
  const minutes = 1440 * Math.max(...stored.map(metric => metric.stored_days));
  const usual = Math.max(100, ...rows.map(row => minutes > 0 ? read(row) / minutes : 0));
  return rows.filter(row => row.enabled && row.lag > usual);
}

/** @type {(scope: Scope, progress: import("./ask.js").Answer) => Child[]} */
function ofProgress(scope, { rows, warnings }) {
  const lag = lagOf(rows), own = rows.find(row => row.metric === scope.metric.metric);
  const troubles = warnings.map(warning => notice("bad", warning));
  if (rows.length === 0) {
    return [...troubles, notice("info", "No metric is stored yet. A worker stores its metrics once it reaches Kafka and ClickHouse.")];
  }
  if (rows.every(row => read(row) === 0)) {
    const isEmpty = rows.every(row => row.lag === 0);
    return [...troubles, notice("info", "Nothing has been counted yet. ",
      lag > 0 && `Kafka has ${counted(lag, "record")} waiting for a worker's next flush.`,
      ...isEmpty ? ["Kafka has no records: try ", code("headcount send FILE"), "."] : [])];
  }
  const late = farBehind(scope, rows).map(row => row.metric);
  const whose = late.length < rows.filter(row => row.enabled).length ? " of " + late.join(", ") : "";
  const behind = late.length > 0 && notice("warn",
    `${counted(lag, "record")} in Kafka are not counted yet, so the figures${whose} are too low. `,
    action("See the progress", { view: "progress", open: null }));
  const showsMetric = scope.view === "metrics" || scope.view === "sets";
  return [...troubles, behind, showsMetric && own && ofMetric(scope.metric, own, rows)];
}

/** @type {(metric: Row, own: Row, rows: Row[]) => Child} */
function ofMetric({ metric, types }, own, rows) {
  const until = own.checkpointed_at ? `Its figures end at ${spellTime(own.checkpointed_at)}.` : "It has no figures.";
  const leftBehind = rows.some(row => Date.parse(row.checkpointed_at) - Date.parse(own.checkpointed_at) > 600_000);
  if (!own.enabled) return notice("warn", `The metric ${metric} is switched off in this worker's settings, or retired. ${until}`);
  if (leftBehind) return notice("warn", `No worker seems to count ${metric}, as the other metrics have gone on without it. ${until}`);
  return own.counted === 0 && notice("info",
    `No event has been counted for ${metric}, on any site. It takes the types: ${types?.join(", ")}.`);
}

/** A gap's records were sent before it was noticed, but nothing says when. @type {(scope: Scope, gaps: Row[]) => Child[]} */
function ofGaps({ view, range, metric }, gaps) {
  const since = view === "sets" ? "" : range.from;
  const own = gaps.filter(gap => gap.metrics.includes(metric.metric) && gap.noticed_at >= since);
  return [own.length > 0 && (view === "metrics" || view === "sets") && notice("warn",
    `Kafka deleted ${counted(sum(own, gap => gap.records), "record")} before they were read, `,
    `so figures up to ${spellTime(own[0].noticed_at)} may be too low. `,
    action("See the gaps", { view: "progress", open: null }))];
}

/** @type {(scope: Scope, sites: Row[]) => Child[]} */
function ofEmptyDays({ site, range }, sites) {
  const last = sites.find(row => row.site === site)?.last_day;
  const hasFigures = last >= range.from && last <= range.to;
  if (hasFigures || sites.length === 0) return [];
  return [notice("info", `${siteName(site)} has no figures on these days. `,
    last && action(`Show its latest, up to ${longDay(last)}`, { ...endingOn(last, range), days: null }))];
}

/** The lag in a few words, for the top of the page. @type {(scope: Scope, ask: Asker) => Card} */
export const status = (scope, ask) => ({
  name: "status", className: "status",
  failed: () => [element("span", { className: "bad" }, "Not available")],
  async load() {
    const { rows, warnings } = await ask("progress"), lag = lagOf(rows);
    const known = rows.length > 0 && rows.every(row => row.lag !== null);
    const mood = warnings.length > 0 ? "bad" : !known ? "" : farBehind(scope, rows).length > 0 ? "warn" : "good";
    const text = !known ? "Lag unknown" : lag > 0 ? `${counted(lag, "record")} behind` : "Up to date";
    return [anchor({ view: "progress", open: null }, { className: mood }, text)];
  },
});
