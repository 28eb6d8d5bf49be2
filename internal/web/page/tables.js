// Draws rows as rankings, tables and calendars.
import { anchor } from "./address.js";
import { shortDay, shortMonth, weekday } from "./days.js";
import { compact, element, exact, valueName } from "./text.js";

/** @typedef {import("./text.js").Child} Child */

/** @type {(head: string[], lines: Child[][], className?: string) => HTMLElement} */
export const grid = (head, lines, className = "") => element("div", { className: "scroll" }, element("table", { className },
  element("tr", {}, ...head.map(name => element("th", {}, name))),
  ...lines.map(cells => element("tr", {}, ...cells.map(cell => element("td", {}, cell))))));

/** Long names often differ only at the end, so they wrap, and only the longest lose their middle. @type {(name: string) => string} */
const shortened = name => name.length > 160 ? name.slice(0, 70) + " … " + name.slice(-70) : name;

/**
 * A table with a bar behind each name, which is a link.
 * @type {(head: string[], entries: {name: string, size: number, change: import("./address.js").Change, cells: string[]}[]) => HTMLElement}
 */
export function ranking(head, entries) {
  const most = Math.max(...entries.map(entry => entry.size));
  return grid(head, entries.map(({ name, size, change, cells }) => [
    anchor(change, { title: name, share: size > 0 ? size / most : 0 }, shortened(valueName(name))), ...cells]), "ranking");
}

/** A column for each week. @type {(days: import("./points.js").Point[], values: (number|null)[]) => HTMLElement[]} */
export function heatMap(days, values) {
  const most = Math.max(1, ...values.map(value => value ?? 0)), roomy = days.length <= 42;
  const weekdays = ["", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map(name => element("span", {}, name));
  const map = element("div", { className: "heat" }, ...weekdays);
  days.forEach(({ label: day, title, partial }, i) => {
    if (i === 0 || weekday(day) === 0) {
      const startsMonth = Number(day.slice(8)) <= 7 && weekday(day) === 0;
      map.append(element("span", {}, roomy ? shortDay(day) : startsMonth && shortMonth(day)));
      map.append(...Array.from({ length: weekday(day) }, () => element("i", {})));
    }
    const value = values[i];
    if (value === null) return map.append(element("i", {}));
    const told = `${title}: ${exact(value)}${partial ? " so far" : ""}`;
    map.append(element("i", { share: value / most, title: told, className: partial ? "partial" : "" }, roomy && compact(value)));
  });
  const swatches = [0, 0.25, 0.5, 0.75, 1].map(share => element("i", { share, title: exact(share * most) }));
  return [element("div", { className: "scroll" }, map), element("div", { className: "scale" }, "0", ...swatches, exact(most))];
}
