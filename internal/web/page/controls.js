// The controls show the address, and change it.
import { anchor, go } from "./address.js";
import { MINUTE, isDay, spellRange } from "./days.js";
import { comparison, hasDays, hasOnlySets } from "./scope.js";
import { element, fill, find, siteName, valueName } from "./text.js";

/** @typedef {import("./scope.js").Scope} Scope */

const form = find("#scope"), fields = [form.from, form.to];
const PRESETS = { 1: "Today", 7: "7 days", 30: "30 days", 90: "90 days" };
/** A field has a whole date after most keys, so the page waits for the next one. */
const TYPING_PAUSE = 600;

/** @type {(scope: Scope) => void} */
export function drawControls(scope) {
  const { view, site, days, stored } = scope;
  document.body.dataset.view = view;
  const sets = !stored.every(hasDays) && { sets: "Sets and lists" };
  const views = { ...!hasOnlySets(stored) && { metrics: "Metrics" }, ...sets, progress: "Progress", letters: "Dead letters" };
  fill(find("nav"), ...Object.entries(views).map(([name, text]) =>
    anchor({ view: name === "metrics" ? null : name, open: null, rejected_by: null }, { ariaCurrent: String(name === view) }, text)));
  fill(find("#presets"), ...Object.entries(PRESETS).map(([length, text]) =>
    anchor({ days: length, from: null, to: null }, { ariaCurrent: String(Number(length) === days) }, text)));
  drawSites(site, [...form.site.options].map(option => option.value));
  drawFields(scope);
  fill(find("#caption"), ...caption(scope));
  fill(find("#filters"), ...scope.filters.map(text => chip(text, scope.filters)));
}

/** @type {(chosen: string, sites: string[]) => void} */
export function drawSites(chosen, sites) {
  fill(form.site, ...[...new Set([chosen, ...sites])].sort().map(site => new Option(siteName(site), site)));
  form.site.value = chosen;
}

/** Setting a field would undo what is half typed in it. @type {(scope: Scope) => void} */
function drawFields({ typed }) {
  for (const field of fields) {
    field.defaultValue = typed[/** @type {"from"|"to"} */ (field.name)];
    if (!typing && field.value !== field.defaultValue) field.value = field.defaultValue;
  }
}

/** @type {(scope: Scope) => HTMLElement[]} */
function caption(scope) {
  const { site, range, metric } = scope, compared = scope.metrics.map(any => comparison(range, any)).find(Boolean);
  const starts = metric.day_starts ? `, from ${new Date(metric.day_starts * MINUTE).toISOString().slice(11, 16)}` : "";
  const parts = [spellRange(range), `days in ${metric.timezone}${starts}`];
  if (compared?.now.to === range.to) parts.push(`changes are from ${spellRange(compared.before)}`);
  else if (compared) parts.push(`changes leave out today, and are from ${spellRange(compared.before)}`);
  return [element("b", {}, siteName(site)), ...parts.map(part => element("span", {}, part))];
}

/** @type {(text: string, all: string[]) => HTMLElement} */
function chip(text, all) {
  const name = text.split("=")[0], without = { filter: all.filter(other => other !== text) };
  const value = valueName(text.slice(name.length + 1));
  return anchor(without, { title: "Take this filter away" }, `${name} is `, element("b", {}, value), " ✕");
}

/** One spell of typing is one step of the history. @type {{timer: number, stepped: boolean}|null} */
let typing = null;

function useFields() {
  clearTimeout(typing?.timer);
  const changed = fields.some(field => field.value !== field.defaultValue);
  if (!typing || !changed || !fields.every(field => isDay(field.value))) return;
  fields.forEach(field => field.defaultValue = field.value);
  go({ from: form.from.value, to: form.to.value, days: null }, typing.stepped ? "replaceState" : "pushState");
  typing.stepped = true;
}

/** What is not a date gives way to the address again. */
export function endTyping() {
  clearTimeout(typing?.timer);
  typing = null;
  fields.filter(field => !isDay(field.value)).forEach(field => field.value = field.defaultValue);
}

for (const field of fields) {
  field.oninput = () => {
    clearTimeout(typing?.timer);
    typing = { stepped: typing?.stepped ?? false, timer: setTimeout(useFields, TYPING_PAUSE) };
  };
  field.onkeydown = (/** @type {KeyboardEvent} */ event) => void (event.key === "Enter" && useFields());
  field.onblur = () => {
    useFields();
    endTyping();
  };
}
form.site.onchange = () => go({ site: form.site.value, open: null });
form.onsubmit = (/** @type {Event} */ event) => event.preventDefault();
