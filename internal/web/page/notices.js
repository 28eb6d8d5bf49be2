// Says what keeps the figures from being whole, and what to do about it.
import { anchor } from "./address.js";
import { longDay, spellRange, spellTime } from "./days.js";
import { lagOf, problemsOf, shownProblems } from "./health.js";
import { endingOn, sitesOf } from "./scope.js";
import { code, counted, element, siteName, sum } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./text.js").Child} Child */

/** The link of each kind of problem that the progress tells more of. @type {Record<string, string>} */
const PROGRESS_LINKS = { lag: "See the progress", gap: "See the gaps" };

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
    check("for problems", async () => shownProblems(scope, await problemsOf(ask)).map(ofProblem)),
    check("the progress", async () => ofProgress(scope, (await ask("progress")).rows)),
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

/** @type {(problem: Row) => HTMLElement} */
function ofProblem({ kind, text, fails, metrics }) {
  const words = String(text).split("`").map((part, i) => i % 2 ? code(part) : part);
  const link = kind === "rejected" ? action("See these events", { view: "letters", rejected_by: metrics[0], open: null })
    : PROGRESS_LINKS[kind] && action(PROGRESS_LINKS[kind], { view: "progress", open: null });
  return notice(fails ? "bad" : "warn", element("b", {}, fails ? "Error: " : "Warning: "), ...words, ". ", link);
}

/** The server judges the problems. These notices only explain a page that is empty. @type {(scope: Scope, rows: Row[]) => Child[]} */
function ofProgress({ view, metric }, rows) {
  if (rows.length === 0) {
    return [notice("info", "No metric is stored yet. A worker stores its metrics once it reaches Kafka and ClickHouse.")];
  }
  if (rows.every(row => row.counted + row.ignored + row.rejected === 0) && metric.revisions.length < 2 && !metric.has_days) {
    const lag = lagOf(rows), isEmpty = rows.every(row => row.lag === 0);
    return [notice("info", "Nothing has been counted yet. ",
      lag > 0 && `Kafka has ${counted(lag, "record")} waiting for a worker's next flush.`,
      ...isEmpty ? ["Kafka has no records: try ", code("headcount send FILE"), "."] : [])];
  }
  const own = rows.find(row => row.metric === metric.metric);
  return own && (view === "metrics" || view === "sets") ? [ofMetric(metric, own)] : [];
}

/** @type {(metric: Row, own: Row) => Child} */
function ofMetric({ metric, types, revisions, has_days }, own) {
  const until = own.checkpointed_at ? `Its figures end at ${spellTime(own.checkpointed_at)}.` : "It has no figures.";
  if (!own.enabled) return notice("warn", `The metric ${metric} is switched off in this worker's settings, or retired. ${until}`);
  // An import, or an earlier revision, may have left figures that no tally has.
  const hasNothing = own.counted + own.rejected === 0 && !has_days && revisions.length === 1;
  const takes = types?.includes("*") ? "events of any type" : `the types: ${types?.join(", ")}`;
  return hasNothing && notice("info", `No event has been counted for ${metric}, on any site. It takes ${takes}.`);
}

/** @type {(scope: Scope, sites: Row[]) => Child[]} */
function ofEmptyDays({ site, range }, sites) {
  const last = sites.find(row => row.site === site)?.last_day;
  const hasFigures = last >= range.from && last <= range.to;
  if (hasFigures || sites.length === 0) return [];
  return [notice("info", `${siteName(site)} has no figures on these days. `,
    last && action(`Show its latest, up to ${longDay(last)}`, { ...endingOn(last, range), days: null }))];
}
