// What the figures of each kind of metric are, and how to ask for them.
import { exact, rough } from "./text.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./scope.js").Metric} Metric */
/**
 * @typedef {object} Measure
 * @property {string} question It takes the parameter by.
 * @property {Row} params
 * @property {{column: string, label: string, color: string}[]} lines The first is the metric's main figure.
 * @property {string} size The column by which rows are ranked.
 * @property {number|null} empty The figure where there is no row.
 * @property {(value: number) => string} spell
 * @property {string} meaning
 */

/** @type {Record<string, [string, string]>} */
const words = {
  zset: ["Total", "sum"],
  hll: ["Distinct", "distinct, estimated"],
  bitmap: ["Distinct", "distinct, exact"],
  set: ["Members", "members now"],
  list: ["Items", "items"],
};

/** @type {(metric: Metric) => Measure} */
export function measureOf({ kind, scale }) {
  if (kind === "histogram") {
    const lines = [["p50", "Median", "main"], ["p95", "95th", "second"], ["p99", "99th", "warn"]]
      .map(([column, label, color]) => ({ column, label, color }));
    return { question: "quantiles", params: { at: "0.5,0.95,0.99" }, lines, size: "count", empty: null, spell: rough, meaning: "median" };
  }
  const [label, meaning] = words[kind] ?? ["Value", kind];
  const lines = [{ column: "value", label, color: "main" }];
  return { question: "breakdown", params: {}, lines, size: "value", empty: 0, spell: value => exact(value, scale), meaning };
}
