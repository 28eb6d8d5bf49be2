// The address is the page's only state. Controls change it, and all that is shown is drawn from it.
//
//   view    metrics, sets, progress or letters     site    the site
//   days    the last so many, up to today          from, to   fixed days instead
//   metric  the metric in detail                   step    time, day, week or month
//   filter  NAME=VALUE, repeated                   open    the ranking, key or reason that is opened

/** @typedef {Record<string, string|string[]|null>} Change A null removes a parameter. */

export const address = () => new URLSearchParams(location.search);

/** @type {(change: Change) => string} */
export function link(change) {
  const changed = address();
  for (const [name, value] of Object.entries(change)) {
    changed.delete(name);
    [value ?? []].flat().forEach(text => changed.append(name, text));
  }
  return "?" + changed;
}

/** Writes into the address what the page has chosen, so that no refresh chooses otherwise. @type {(change: Change) => void} */
export const pin = change => history.replaceState(null, "", link(change));

/** @type {(href: string, how?: "pushState"|"replaceState") => void} */
export function go(href, how = "pushState") {
  history[href === location.search ? "replaceState" : how](null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Links to another state need no reload. @type {(event: MouseEvent) => void} */
export function followLink(event) {
  const href = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
  const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (href?.startsWith("?") && !elsewhere) {
    event.preventDefault();
    go(href);
  }
}
