// Turns values into text and elements. Users' text only ever becomes text nodes.

/** @typedef {Node|string|false|null|undefined} Child What is neither a node nor text is left out. */

/**
 * The property share, from 0 to 1, is for the style sheet.
 * @type {(tag: string, properties: Record<string, any>, ...children: Child[]) => HTMLElement}
 */
export function element(tag, { share, ...properties }, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  if (share !== undefined) made.style.setProperty("--share", 100 * share + "%");
  made.append(.../** @type {(Node|string)[]} */ (children.filter(Boolean)));
  return made;
}

/**
 * Leaves a box alone if nothing has changed, which keeps the focus and any selection.
 * @type {(box: Element, ...children: Child[]) => void}
 */
export function fill(box, ...children) {
  const wanted = [...element("div", {}, ...children).childNodes];
  const same = wanted.length === box.childNodes.length && wanted.every((node, i) => node.isEqualNode(box.childNodes[i]));
  if (!same || box.querySelector(".chart")) box.replaceChildren(...wanted); // charts look equal, whatever they show
}

/** @type {(selector: string) => any} */
export const find = selector => document.querySelector(selector);

/** @type {(text: string) => HTMLElement} */
export const quiet = text => element("p", { className: "quiet" }, text);
/** @type {(...content: Child[]) => HTMLElement} */
export const aside = (...content) => element("p", { className: "aside" }, ...content);
/** @type {(text: string) => HTMLElement} */
export const code = text => element("code", {}, text);

/** @type {(n: number, digits?: number) => string} */
export const exact = (n, digits = 0) => n.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
/** @type {(share: number) => string} */
export const percent = share => exact(100 * share, 2) + "%";
/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(site: string) => string} */
export const siteName = site => site || "Default site";
/** @type {(value: string) => string} */
export const valueName = value => value || "(none)";

/** @type {(name: string) => string} */
export const heading = name => name[0].toUpperCase() + name.slice(1).replace(/[_.]/g, " ");

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
