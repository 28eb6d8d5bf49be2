// Draws the page from its address: at once when that changes, and again every 30 seconds.
import { address, followLink } from "./address.js";
import { newAsker } from "./ask.js";
import { blankAll, show } from "./board.js";
import { drawControls, drawSites, endTyping } from "./controls.js";
import { problemsOf, status } from "./health.js";
import { alarms, notice, notices } from "./notices.js";
import { settleScope, sitesOf } from "./scope.js";
import { element, fill, find, siteName } from "./text.js";
import { tiles } from "./tiles.js";
import { metricView } from "./view_metrics.js";
import { lettersView, progressView } from "./view_operations.js";
import { setView } from "./view_sets.js";

/** @typedef {import("./ask.js").Asker} Asker */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */

const REFRESH = 30_000, PROBE = 10_000;
const SLOTS = ["status", "notices", "lead", "tiles", "cards", "alarms"]; // in the order in which they ask

/** @type {(scope: Scope, ask: Asker) => Record<string, Card[]>} */
function cardsOf(scope, ask) {
  const always = { status: [status(scope, ask)], notices: notices(scope, ask), alarms: alarms(scope, ask) };
  if (scope.view === "progress") return { ...always, ...progressView(scope, ask) };
  if (scope.view === "letters") return { ...always, ...lettersView(scope) };
  if (scope.metrics.length === 0) return always;
  return { ...always, tiles: tiles(scope, ask), ...scope.view === "sets" ? setView(scope) : metricView(scope, ask) };
}

/** @type {(text: string) => Record<string, Card[]>} */
const failure = text => ({
  status: [{ name: "status", className: "status", load: async () => [element("span", { className: "bad" }, "Not available")] }],
  notices: [{ name: "failure", className: "check",
    load: async () => [notice("bad", `${text}. The page keeps trying.`)] }],
});

/** Takes the good news off the top of the page, and leaves the figures. @type {(error: Error, ask: Asker, signal: AbortSignal) => void} */
function showUnknownHealth(error, ask, signal) {
  if (signal.aborted) return;
  const cards = failure(`Cannot check for problems: ${error.message}`);
  for (const slot of ["status", "notices"]) show(find("#" + slot), cards[slot], ask, signal);
}

/** What every figure depends on. */
const subject = () => JSON.stringify(["view", "site", "days", "from", "to", "filter"].map(name => address().getAll(name)));

let drawing = new AbortController(), shownSubject = "", updated = "";

async function draw() {
  drawing.abort();
  drawing = new AbortController();
  const { signal } = drawing, ask = newAsker(signal);
  if (subject() !== shownSubject) {
    blankAll();
    fill(find("#caption"), "Loading…");
  }
  shownSubject = subject();
  find("main").ariaBusy = "true";
  fill(find("footer"), updated ? `Loading. What is shown meanwhile was read at ${updated}.` : "Loading.");

  // A question waits a minute for a ClickHouse that hangs, while the problems tell of that within seconds.
  let hasCards = false; // which tell of it themselves
  problemsOf(ask).catch(error => hasCards || showUnknownHealth(error, ask, signal));
  const scope = await settleScope(ask).catch(error => error);
  hasCards = true;
  if (signal.aborted) return;
  shownSubject = subject(); // with the site that was chosen for it
  const cards = scope instanceof Error ? failure(`The figures cannot be read: ${scope.message}`) : cardsOf(scope, ask);
  const loads = SLOTS.flatMap(slot => show(find("#" + slot), cards[slot] ?? [], ask, signal));
  if (scope instanceof Error) {
    fill(find("#caption"));
  } else {
    document.title = scope.site ? `${siteName(scope.site)} · headcount` : "headcount";
    drawControls(scope);
    loads.push(sitesOf(scope, ask).then(rows => void (signal.aborted || drawSites(scope.site, rows.map(row => row.site))), () => {}));
  }
  await Promise.all(loads);
  if (signal.aborted) return;
  updated = new Date().toLocaleTimeString("en", { hourCycle: "h23" });
  find("main").ariaBusy = "false";
  fill(find("footer"), `Read at ${updated}, and again every ${REFRESH / 1000} seconds.`);
}

function refresh() {
  if (!document.hidden && find("main").ariaBusy === "false") draw();
}

let probing = false;

/** Notices an outage between two drawings, or while one waits. */
async function probe() {
  if (document.hidden || probing) return;
  probing = true;
  const { signal } = drawing, ask = newAsker(signal);
  await problemsOf(ask).catch(error => showUnknownHealth(error, ask, signal));
  probing = false;
}

addEventListener("click", followLink);
addEventListener("popstate", event => {
  if (event.isTrusted) endTyping(); // Back and Forward win over what is half typed
  draw();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH);
setInterval(probe, PROBE);
draw();
