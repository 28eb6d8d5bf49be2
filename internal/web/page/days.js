// A day is text, such as 2024-03-07, and a time is milliseconds since 1970.

export const MINUTE = 60_000, DAY = 1440 * MINUTE;
export const FIRST_DAY = "1970-01-01", LAST_DAY = "2149-06-06";

/** @typedef {{from: string, to: string}} Range Both days are in it. */

/** @type {(day: string, days: number) => string} */
export const plus = (day, days) => new Date(Math.max(0, Date.parse(day) + days * DAY)).toISOString().slice(0, 10);

/** @type {(text: string|null) => boolean} */
export const isDay = text => !!text && text >= FIRST_DAY && text <= LAST_DAY && Date.parse(text) >= 0 && plus(text, 0) === text;

/** @type {(range: Range) => number} */
export const lengthOf = ({ from, to }) => (Date.parse(to) - Date.parse(from)) / DAY + 1;

/** @type {(range: Range) => string[]} */
export const daysOf = range => Array.from({ length: lengthOf(range) }, (_, i) => plus(range.from, i));

/** Monday is 0. @type {(day: string) => number} */
export const weekday = day => (new Date(day).getUTCDay() + 6) % 7;

/** An ISO week, such as 2024-W10, is of the year that has its Thursday. @type {(day: string) => string} */
export function weekOf(day) {
  const thursday = plus(day, 3 - weekday(day)), year = thursday.slice(0, 4);
  return `${year}-W${String(Math.ceil(lengthOf({ from: year + "-01-01", to: thursday }) / 7)).padStart(2, "0")}`;
}

/** @type {(parts: Intl.DateTimeFormatOptions, timeZone?: string) => Intl.DateTimeFormat} */
export const speller = (parts, timeZone = "UTC") => new Intl.DateTimeFormat("en", { ...parts, timeZone, hourCycle: "h23" });

/** @type {(parts: Intl.DateTimeFormatOptions) => (day: string) => string} */
function daySpeller(parts) {
  const { format } = speller(parts);
  return day => format(Date.parse(day));
}

export const shortDay = daySpeller({ month: "short", day: "numeric" });
export const longDay = daySpeller({ weekday: "short", month: "short", day: "numeric", year: "numeric" });
export const shortMonth = daySpeller({ month: "short" });
export const longMonth = daySpeller({ month: "short", year: "numeric" });

/** @type {(range: Range) => string} */
export const spellRange = ({ from, to }) => speller({ dateStyle: "medium" }).formatRange(Date.parse(from), Date.parse(to));

/** @type {(time: string) => string} */
export const spellTime = time => time.slice(0, 19).replace("T", " ") + " UTC";

/** When a day begins in a zone, so many minutes after its midnight. @type {(day: string, zone: string, minutes: number) => number} */
export function startOf(day, zone, minutes) {
  const clock = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone: zone }); // as 2024-03-07 10:00:00
  /** @type {(time: number) => number} */
  const offsetAt = time => Date.parse(clock.format(time).replace(" ", "T") + "Z") - time;
  const onTheClock = Date.parse(day) + minutes * MINUTE;
  return onTheClock - offsetAt(onTheClock - offsetAt(onTheClock));
}
