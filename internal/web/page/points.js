// The points of a chart. Every period of the range has one, as the server gives no row for an empty one.
import { MINUTE, daysOf, lengthOf, longDay, longMonth, plus, shortDay, spellRange, speller, startOf, weekOf } from "./days.js";

/** @typedef {import("./ask.js").Row} Row */
/** @typedef {import("./scope.js").Scope} Scope */
/**
 * @typedef {object} Point
 * @property {string} label As the server names it.
 * @property {string[]} days Those of the range that it is in.
 * @property {string} tick
 * @property {string} title
 * @property {boolean} partial It has not ended, or the range has only a part of it.
 * @property {boolean} unknown It has not begun, or is before the site's first, or was counted without periods. So no row is not 0.
 */

const MOST_PERIODS = 3000;

/** The steps that suit the range, each with its name. @type {(scope: Scope) => Record<string, string>} */
export function stepsOf({ range, metric: { every } }) {
  const days = lengthOf(range);
  return {
    ...every > 0 && days * 1440 / every <= MOST_PERIODS && { time: every === 60 ? "Hours" : `${every} min` },
    day: "Days",
    ...days > 7 && { week: "Weeks" },
    ...days > 31 && { month: "Months" },
  };
}

/** @type {(scope: Scope) => string} */
export function stepOf(scope) {
  const steps = Object.keys(stepsOf(scope)), days = lengthOf(scope.range);
  const usual = days === 1 ? steps[0] : days <= 366 ? "day" : "month";
  return steps.find(step => step === scope.step) ?? usual;
}

/** @type {(scope: Scope, step: string, rows?: Row[]) => Point[]} */
export function pointsOf(scope, step, rows = []) {
  if (step === "time") return periodsOf(scope, rows);
  /** @type {(day: string) => string} */
  const labelOf = day => step === "week" ? weekOf(day) : step === "month" ? day.slice(0, 7) : day;
  const { today, site_from } = scope.metric;
  return [...Map.groupBy(daysOf(scope.range), labelOf)].map(([label, days]) => {
    const from = days[0], to = days[days.length - 1];
    const clipped = step !== "day" && [plus(from, -1), plus(to, 1)].some(day => labelOf(day) === label);
    return {
      label, days, partial: from <= today && (clipped || to >= today), unknown: from > today || to < site_from,
      tick: step === "month" ? longMonth(from) : shortDay(from), title: step === "day" ? longDay(from) : spellRange({ from, to }),
    };
  });
}

/** Each day has the periods of its own revision. @type {(scope: Scope, rows: Row[]) => Point[]} */
function periodsOf({ range, metric }, rows) {
  const { timezone, day_starts, now } = metric, given = rows.map(row => Date.parse(row.time));
  const clock = speller({ hour: "2-digit", minute: "2-digit" }, timezone), date = speller({ month: "short", day: "numeric" }, timezone);
  return daysOf(range).flatMap(day => {
    const every = metric.revisions.findLast(revision => revision.first_day <= day)?.every, length = (every || metric.every) * MINUTE;
    const start = startOf(day, timezone, day_starts), end = startOf(plus(day, 1), timezone, day_starts);
    const expected = Array.from({ length: Math.ceil((end - start) / length) }, (_, i) => start + i * length);
    // Where clocks change by half an hour, some periods start at other times.
    const times = [...new Set([...expected, ...given.filter(time => start <= time && time < end)])].sort((a, b) => a - b);
    return times.map(time => {
      const title = `${date.format(time)}, ${clock.format(time)}`;
      return {
        label: new Date(time).toISOString().replace(".000", ""), days: [day], title,
        tick: time === start && range.from < range.to ? date.format(time) : clock.format(time),
        partial: time <= now && now < time + length, unknown: time > now || day < metric.site_from || !every,
      };
    });
  });
}

/**
 * A column's value at each point. Empty is for a point with no row.
 * @type {(points: Point[], rows: Row[], step: string, column: string, empty: number|null) => (number|null)[]}
 */
export function valuesAt(points, rows, step, column, empty) {
  const byLabel = new Map(rows.map(row => [row[step], row[column]]));
  return points.map(point => byLabel.has(point.label) ? byLabel.get(point.label) : point.unknown ? null : empty);
}
