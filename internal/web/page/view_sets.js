// The view of a set or a list: its largest keys, and what one of them holds.
import { csvButton, titled } from "./board.js";
import { spellTime } from "./days.js";
import { measureOf } from "./kinds.js";
import { grid, ranking } from "./tables.js";
import { aside, element, exact, heading, quiet } from "./text.js";

/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */

const SHOWN = 20;

/** @type {(scope: Scope) => {lead: Card[], cards: Card[]}} */
export function setView(scope) {
  const { metric, open } = scope;
  if (!metric.key) return { lead: [], cards: [contents(scope, "")] };
  return { lead: [], cards: open === null ? [largest(scope)] : [largest(scope), contents(scope, open)] };
}

/** @type {(scope: Scope) => Card} */
function largest({ metric, site }) {
  const params = { metric: metric.metric, site };
  return {
    name: "largest " + metric.metric, className: "card",
    head: titled(heading(metric.key), "choose one to see what it holds", csvButton(metric.metric, "top", { ...params, limit: 0 })),
    async load(ask) {
      const rows = await ask("top", { ...params, limit: SHOWN });
      const entries = rows.map(({ key, score }) => ({ name: key, size: score, change: { open: key }, cells: [exact(score)] }));
      return [rows.length ? ranking(["", measureOf(metric).lines[0].label], entries) : quiet("This site has none.")];
    },
  };
}

/** @type {(scope: Scope, key: string) => Card} */
function contents({ metric, site }, key) {
  const isList = metric.kind === "list", question = isList ? "comments" : "members";
  const params = { metric: metric.metric, site, [isList ? "item" : "key"]: key };
  return {
    name: `contents ${metric.metric} ${key}`, className: "card",
    head: titled(key || heading(metric.metric), isList ? "newest first" : "", csvButton(metric.metric, question, { ...params, limit: 0 })),
    async load(ask) {
      const found = await ask(question, { ...params, limit: SHOWN + 1 }), rows = found.slice(0, SHOWN);
      if (rows.length === 0) return [quiet("It is empty.")];
      /** @type {(row: Record<string, string>) => HTMLElement} */
      const item = ({ id, ts, user, text }) =>
        element("div", {}, text, element("small", {}, [id, user && "by " + user, spellTime(ts)].filter(Boolean).join(" · ")));
      return [
        grid([isList ? "Item" : "Member"], rows.map(row => [isList ? item(row) : row.member])),
        found.length > SHOWN && aside(`These are the first ${SHOWN}. The CSV has them all.`),
      ];
    },
  };
}
