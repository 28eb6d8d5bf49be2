// The views of progress and of dead letters, which cover every site and day.
import { anchor } from "./address.js";
import { csvButton, titled } from "./board.js";
import { spellTime } from "./days.js";
import { problemsOf } from "./health.js";
import { grid } from "./tables.js";
import { aside, code, counted, element, exact, quiet } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./board.js").Card} Card */
/** @typedef {import("./scope.js").Scope} Scope */

const GAPS_SHOWN = 50;

/** @type {(scope: Scope, ask: import("./ask.js").Asker) => {lead: Card[], cards: Card[]}} */
export const progressView = (_, ask) => ({ lead: [], cards: [{
  name: "progress", className: "card wide",
  head: titled("Progress", "records, over all sites and days", csvButton("progress", "progress", {})),
  async load() {
    const { rows } = await ask("progress");
    const lines = rows.map(row => [
      element("span", {}, row.metric, !row.enabled && element("small", { className: "badge" }, "switched off")),
      row.lag === null ? "unknown" : exact(row.lag), ...[row.counted, row.ignored, row.repeats, row.rejected].map(n => exact(n)),
      row.checkpointed_at ? spellTime(row.checkpointed_at) : "never",
    ]);
    if (lines.length === 0) return [quiet("No metric is stored yet.")];
    return [grid(["Metric", "Lag", "Counted", "Ignored", "Repeats", "Rejected", "Last stored"], lines)];
  },
}, {
  name: "gaps", className: "card wide",
  head: titled("Gaps", "the latest records that Kafka deleted before they were read", csvButton("gaps", "gaps", { limit: 0 })),
  async load(askRows) {
    const [gaps, problems] = await Promise.all([askRows("gaps", { limit: 0 }), problemsOf(ask)]);
    const unrecorded = problems.filter(problem => problem.kind === "new-gap").map(({ text, metrics }) =>
      element("p", { className: "warning" }, `${text}. It concerns ${metrics.join(", ")}, and is listed here once a worker has run.`));
    const unknown = problems.some(problem => ["unwatched", "kafka"].includes(problem.kind)) &&
      quiet("Kafka cannot be asked just now, so it may have deleted records that no worker has noticed.");
    const lines = gaps.slice(0, GAPS_SHOWN).map(gap =>
      [gap.metrics.join(", "), gap.topic, String(gap.partition), String(gap.first_offset), exact(gap.records), spellTime(gap.noticed_at)]);
    if (lines.length + unrecorded.length === 0 && !unknown) return [quiet("No record was missed.")];
    return [...unrecorded, unknown,
      lines.length > 0 && grid(["Metrics", "Topic", "Partition", "First offset", "Records", "Noticed"], lines),
      gaps.length > GAPS_SHOWN && aside(`The CSV has all ${exact(gaps.length)}.`)];
  },
}] });

/** @type {(scope: Scope) => {lead: Card[], cards: Card[]}} */
export const lettersView = ({ open, rejectedBy: metric }) => ({ lead: [], cards: [{
  name: metric ? "letters of " + metric : "letters", className: "card wide",
  head: titled(metric ? "Dead letters of " + metric : "Dead letters", "rejected records of all sites and days, the newest reason first",
    metric && anchor({ rejected_by: null, open: null }, {}, "All metrics"), csvButton("dead_letters", "reasons", { metric })),
  async load(ask) {
    const found = open === null ? [] : ask("examples", { reason: open, metric }).then(rows => rows.map(example));
    const [rows, examples] = await Promise.all([ask("reasons", { metric }), found]);
    if (rows.length === 0) return [quiet("No record was rejected.")];
    return [
      ...rows.map(row => reason(row, row.reason === open ? examples : null)),
      aside("Once the producer is mended, ", code("headcount dead-letters export"), " gives these records to correct and send again."),
    ];
  },
}] });

/** @type {(row: Row, examples: HTMLElement[]|null) => HTMLElement} */
const reason = (row, examples) => element("div", { className: "reason" },
  anchor({ open: examples ? null : row.reason }, { ariaExpanded: String(!!examples) },
    element("span", {}, row.reason), element("b", {}, counted(row.records, "record")), element("small", {}, spellTime(row.latest))),
  ...examples ?? []);

/** @type {(row: Row) => HTMLElement} */
function example(row) {
  const facts = [
    `topic ${row.topic}`, `partition ${row.partition}`, `offset ${row.offset}`,
    row.record_time && `sent ${spellTime(row.record_time)}`, `rejected ${spellTime(row.rejected_at)}`,
    row.in_hex && "not text, so shown in hexadecimal", row.cut && `the start of ${counted(row.payload_bytes, "byte")}`,
  ];
  return element("figure", {},
    element("figcaption", {}, ...facts.filter(Boolean).map(fact => element("span", {}, fact))),
    element("pre", {}, row.payload || "(empty)"),
    element("small", {}, row.reason, row.metrics.length > 0 && ` · for ${row.metrics.join(", ")}`));
}
