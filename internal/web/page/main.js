// Keeps the controls, the address and the panels in step.
import { DAY, dateOf, element, errors, grid, heatMap, percent, ranking, seconds, traffic, whole } from "./draw.js";

/** @typedef {import("./draw.js").Row} Row */

/** @type {(selector: string) => any} */
const $ = selector => document.querySelector(selector);
const form = $("#scope"), presets = form.querySelectorAll("button");

/** @type {(rows: Row[], value: (row: Row) => number) => number} */
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);

/** @type {(name: string, value: string, note?: string, bad?: boolean) => void} */
const tile = (name, value, note = "", bad = false) => $("#tile-" + name).replaceChildren(value, element("small", { className: bad ? "bad" : "" }, note));

/** @type {Record<string, {none?: string, tiles?: string[], draw: (rows: Row[], box: HTMLElement) => HTMLElement|void}>} */
const panels = {
  uv: { none: "No page views on these days.", tiles: ["pv", "uv"], draw(rows, box) {
    tile("pv", whole(sum(rows, row => row.pv)), rows.length === 1 ? "on 1 day" : `on ${rows.length} days`);
    tile("uv", whole(sum(rows, row => row.uv) / rows.length), `at most ${whole(Math.max(...rows.map(row => row.uv)))}`);
    return traffic(rows, box);
  } },
  error: { none: "No visitors on these days.", draw: errors },
  accuracy: { tiles: ["error"], draw(rows) {
    /** @type {(column: string) => string} */
    const rms = column => percent(Math.sqrt(sum(rows, row => row[column] ** 2 * row.audited) / sum(rows, row => row.audited)));
    const alarms = sum(rows, row => row.alarms);
    tile("error", rms("rms_error"), alarms ? `alarms: ${whole(alarms)}` : `theory ${rms("expected_rms")}, no alarm`, alarms > 0);
  } },
  pages: { none: "No page views on these days.", draw: ranking },
  likes: { none: "No likes on these days.", draw: ranking },
  attendance: { none: "No check-ins on these days.", draw: heatMap },
  lag: { none: "No metric is counted yet.", tiles: ["lag"], draw(rows) {
    const metrics = [...new Set(rows.map(row => row.metric))].map(metric => ({ metric, topics: rows.filter(row => row.metric === metric) }));
    const columns = ["counted", "ignored", "rejected", "lag"];
    tile("lag", whole(Math.max(...metrics.map(m => sum(m.topics, row => row.lag)))), "records behind Kafka");
    return grid(["metric", ...columns], metrics.map(m => [m.metric, ...columns.map(column => whole(sum(m.topics, row => row[column])))]));
  } },
  letters: { none: "No record was rejected.", draw: rows =>
    grid(["reason", "records", "latest (UTC)"], rows.map(row => [row.reason, whole(row.records), row.latest.slice(0, 16).replace("T", " ")])) },
};

/** @type {Record<string, Row[]|Error>} */
let answers = {};
let loading = new AbortController();

/** @type {(name: string) => void} */
function show(name) {
  const { none, tiles = [], draw } = panels[name], box = $(`#${name} > div`), answer = answers[name];
  tiles.forEach(name => tile(name, "–"));
  const content = answer instanceof Error ? element("p", { className: "quiet bad" }, answer.message)
    : answer.length ? draw(answer, box) : element("p", { className: "quiet" }, none);
  box?.replaceChildren(content);
}

/** @type {(text: string, bad?: boolean) => void} */
const notice = (text, bad = false) => void Object.assign($("#notice"), { textContent: text, hidden: !text, className: bad ? "bad" : "" });

/** @type {(name: string, scope: Row, signal: AbortSignal) => Promise<Row[]>} */
async function read(name, scope, signal) {
  const response = await fetch(new URL(`panels/${name}?${new URLSearchParams(scope)}`, location.origin + location.pathname), { signal });
  if (!response.ok) throw new Error((await response.text()).trim());
  const { columns, rows } = await response.json();
  return (rows ?? []).map(cells => Object.fromEntries(columns.map((column, i) => [column, cells[i]])));
}

/**
 * Fills in what the address leaves open: the latest days that have figures, and a site that has some.
 * @type {(signal: AbortSignal) => Promise<Row>}
 */
async function settleScope(signal) {
  const asked = new URLSearchParams(location.search), [stored] = await read("days", {}, signal);
  const empty = seconds(stored.last_day) === 0, days = asked.has("from") ? 0 : Number(asked.get("days")) || 30;
  const to = asked.get("to") ?? (empty ? dateOf(Date.now() / 1000) : stored.last_day);
  const from = asked.get("from") ?? dateOf(Math.max(0, seconds(to) - (days - 1) * DAY));
  const sites = (await read("sites", { from, to }, signal)).map(row => row.site), site = asked.get("site") ?? sites[0] ?? "";
  form.site.replaceChildren(...[...new Set([...sites, site])].map(name => new Option(name || "Default site", name, false, name === site)));
  [form.from.value, form.to.value] = [from, to];
  presets.forEach(button => button.ariaPressed = String(Number(button.value) === days));
  notice(empty ? "Nothing has been counted yet. Try `headcount send FILE`, or `headcount dev --sample`." : "");
  $("footer").textContent = stored.rolled_at
    ? `Days that have ended are shown as of their rollups, last written ${new Date(stored.rolled_at).toLocaleString()}. The rest is live.`
    : "All figures are live. With rollup.schedule set, days that have ended load faster.";
  return { site, from, to };
}

async function load() {
  loading.abort();
  const { signal } = loading = new AbortController();
  $("main").ariaBusy = "true";
  const scope = await settleScope(signal).catch(error => void (signal.aborted || notice(`The figures cannot be read: ${error.message}`, true)));
  await Promise.all(Object.keys(panels).map(async name => {
    const answer = scope ? await read(name, scope, signal).catch(error => error) : new Error("Not available");
    if (signal.aborted) return;
    answers[name] = answer;
    show(name);
  }));
  if (!signal.aborted) $("main").ariaBusy = "false";
}

/** @type {(change: Record<string, string|null>) => void} */
function go(change) {
  const asked = new URLSearchParams(location.search);
  Object.entries(change).forEach(([name, value]) => value === null ? asked.delete(name) : asked.set(name, value));
  history.replaceState(null, "", "?" + asked);
  load();
}

form.site.onchange = () => go({ site: form.site.value });
// A year that is half typed is not a date to load yet.
form.from.onchange = form.to.onchange = () => form.from.value >= "1970" && form.to.value >= "1970" && go({ from: form.from.value, to: form.to.value, days: null });
presets.forEach(button => button.onclick = () => go({ days: button.value, from: null, to: null }));
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => Object.keys(answers).forEach(show);
setInterval(() => document.hidden || $("main").ariaBusy === "true" || form.querySelector("input:focus") || load(), 30_000);
load();
