// The address is the page's only state. Controls change it, and all that is shown is drawn from it.
//
//   view    metrics, sets, progress or letters     site    the site
//   days    the last so many, up to today          from, to   fixed days instead
//   metric  the metric in detail                   step    time, day, week or month
//   filter  NAME=VALUE, repeated                   open    the ranking, key or reason that is opened
//   rejected_by   the metric whose dead letters are shown

import { element } from "./text.js";

/** @typedef {Record<string, string|string[]|null>} Change A null removes a parameter. */

export const address = () => new URLSearchParams(location.search);

/** @type {(change: Change) => string} */
function link(change) {
  const changed = address();
  for (const [name, value] of Object.entries(change)) {
    changed.delete(name);
    [value ?? []].flat().forEach(text => changed.append(name, text));
  }
  return "?" + changed;
}

/**
 * Makes a link lead to a change. It keeps the change itself, as the address may be another by the time of a click.
 * @type {(a: HTMLElement, change: Change) => HTMLElement}
 */
export function aim(a, change) {
  a.setAttribute("href", link(change));
  a.dataset.change = JSON.stringify(change);
  return a;
}

/** @type {(change: Change, properties: Record<string, any>, ...children: import("./text.js").Child[]) => HTMLElement} */
export const anchor = (change, properties, ...children) => aim(element("a", properties, ...children), change);

/** Writes into the address what the page has chosen, so that no refresh chooses otherwise. @type {(change: Change) => void} */
export const pin = change => history.replaceState(null, "", link(change));

/** @type {(change: Change, how?: "pushState"|"replaceState") => void} */
export function go(change, how = "pushState") {
  const href = link(change);
  history[href === location.search ? "replaceState" : how](null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Links to another state need no reload. @type {(event: MouseEvent) => void} */
export function followLink(event) {
  const change = /** @type {Element} */ (event.target).closest("a")?.dataset.change;
  const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (change && !elsewhere) {
    event.preventDefault();
    go(JSON.parse(change));
  }
}
