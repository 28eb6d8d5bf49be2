// Keeps cards on the page. One that shows the same thing as before keeps its figures while it reloads; any other starts blank.
import { aim, anchor } from "./address.js";
import { Refusal, download } from "./ask.js";
import { shortDay } from "./days.js";
import { element, fill, quiet } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./text.js").Child} Child */
/** @typedef {(question: string, params?: Row) => Promise<Row[]>} AskRows */
/**
 * @typedef {object} Card
 * @property {string} name Says what it shows, given the site, the days and the filters.
 * @property {string} className
 * @property {Child[]} [head] What it has even while it loads.
 * @property {(ask: AskRows, early: (...content: Child[]) => void) => Promise<Child[]>} load Early is for a blank card only.
 * @property {(error: Error) => Child[]} [failed]
 * @property {{change: import("./address.js").Change, current: boolean}} [link] Makes it all a link.
 */

/** @type {(error: Error) => Child[]} */
function showError(error) {
  if (!(error instanceof Refusal)) return [element("p", { className: "quiet bad" }, error.message)];
  if (!error.keptFrom) return [quiet(error.message)];
  return [quiet(`This needs the days' detail, which retention keeps only from ${shortDay(error.keptFrom)}.`),
    anchor({ from: error.keptFrom, to: null, days: null }, { className: "more" }, "Show the days since then")];
}

/** @type {(slot: Element, cards: Card[], ask: import("./ask.js").Asker, signal: AbortSignal) => Promise<void>[]} */
export function show(slot, cards, ask, signal) {
  const old = new Map([...slot.children].map(box => [box.getAttribute("data-name"), box]));
  const boxes = cards.map(card => old.get(card.name) ?? newBox(card));
  const moved = boxes.length !== slot.children.length || boxes.some((box, i) => box !== slot.children[i]);
  if (moved) slot.replaceChildren(...boxes);
  return cards.map((card, i) => reload(boxes[i], card, ask, signal));
}

/** @type {(card: Card) => Element} */
function newBox(card) {
  const box = element(card.link ? "a" : "section", { className: card.className + " loading" },
    element("div", { className: "head" }), element("div", { className: "body" }));
  box.dataset.name = card.name;
  return box;
}

/** @type {(box: Element, card: Card, ask: import("./ask.js").Asker, signal: AbortSignal) => Promise<void>} */
async function reload(box, card, ask, signal) {
  const [head, body] = box.children, warnings = new Set();
  if (card.link) aim(/** @type {HTMLElement} */ (box), card.link.change).ariaCurrent = String(card.link.current);
  fill(head, ...card.head ?? []);
  /** @type {AskRows} */
  const askRows = async (question, params) => {
    const answer = await ask(question, params);
    answer.warnings.forEach(warning => warnings.add(warning));
    return answer.rows;
  };
  /** @type {(...content: Child[]) => void} */
  const paint = (...content) => {
    if (signal.aborted) return;
    fill(body, ...content, ...[...warnings].map(warning => element("p", { className: "warning" }, warning)));
    box.classList.remove("loading");
  };
  const blank = box.classList.contains("loading");
  paint(...await card.load(askRows, blank ? paint : () => {}).catch(card.failed ?? showError));
}

/** Takes every figure and CSV off the page, as they are about to be those of something else. */
export function blankAll() {
  for (const box of document.querySelectorAll("[data-name]")) {
    box.classList.add("loading");
    box.lastElementChild?.replaceChildren();
    box.querySelector(".csv")?.remove();
  }
}

/** @type {(title: string, note: string, ...tools: Child[]) => Child[]} */
export const titled = (title, note, ...tools) =>
  [element("h2", {}, title, note && element("small", {}, note)), element("div", { className: "tools" }, ...tools)];

/** @type {(name: string, question: string, params: Row) => HTMLElement} */
export function csvButton(name, question, params) {
  const file = [name, params.from, params.to].filter(Boolean).join("_");
  const button = element("button", { type: "button", className: "csv", title: "Save every row as CSV" }, "CSV");
  button.dataset.asks = JSON.stringify([question, params]); // so that a button for other rows is not taken for this one
  button.onclick = async () => {
    button.toggleAttribute("disabled");
    await download(file, question, params).catch(error => alert(`Nothing was saved: ${error.message}`));
    button.toggleAttribute("disabled");
  };
  return button;
}
