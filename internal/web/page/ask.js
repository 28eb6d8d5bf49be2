// Asks the server's questions.

/** @typedef {Record<string, any>} Row */
/** @typedef {{rows: Row[], warnings: string[]}} Answer */
/** @typedef {(question: string, params?: Row) => Promise<Answer>} Asker */

/** The server has answered that it will not, as for days past retention. */
export class Refusal extends Error {
  /** The first day that it would answer for, if retention is the cause. */
  keptFrom = this.message.match(/past retention\.days.* starts on (\S+)$/)?.[1];
}

/** @type {(params: Row) => string} */
const queryOf = params =>
  "?" + new URLSearchParams(Object.entries(params).flatMap(([name, value]) => [value].flat().map(one => [name, one])));

/** @type {(question: string, params: Row, signal?: AbortSignal) => AsyncGenerator<Response>} */
async function* pages(question, params, signal) {
  for (let query = queryOf(params); query;) {
    // The page's own address may hold a login, which fetch refuses.
    const url = new URL(`page/${question}${query}`, location.origin + location.pathname);
    const response = await fetch(url, { signal }).catch(() => Promise.reject(new Error("headcount does not answer")));
    if (!response.ok) {
      const { error } = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
      throw response.status === 400 ? new Refusal(error) : new Error(error);
    }
    yield response;
    query = response.headers.get("Link")?.match(/\?[^>]*/)?.[0] ?? "";
  }
}

/** @type {(response: Response) => string[]} */
function warningsOf(response) {
  const quoted = response.headers.get("Headcount-Warning")?.match(/"(\\.|[^"\\])*"/g) ?? [];
  return quoted.map(text => text.slice(1, -1).replace(/\\(?:x(\w{2})|u(\w{4})|U(\w{8})|(.))/g,
    (_, x, u, wide, plain) => plain ?? String.fromCodePoint(parseInt(x ?? u ?? wide, 16))));
}

/** @type {(question: string, params: Row, signal: AbortSignal) => Promise<Answer>} */
async function read(question, params, signal) {
  /** @type {Answer} */
  const answer = { rows: [], warnings: [] };
  for await (const response of pages(question, params, signal)) {
    answer.rows = answer.rows.concat(await response.json());
    answer.warnings = warningsOf(response);
  }
  return answer;
}

/** Serves one drawing of the page, and asks nothing twice. @type {(signal: AbortSignal) => Asker} */
export function newAsker(signal) {
  const answers = new Map();
  return (question, params = {}) => {
    const name = question + queryOf(params);
    if (!answers.has(name)) answers.set(name, read(question, params, signal));
    return answers.get(name);
  };
}

/** Saves all the pages of an answer as one file. @type {(name: string, question: string, params: Row) => Promise<void>} */
export async function download(name, question, params) {
  const parts = [];
  for await (const response of pages(question, { ...params, format: "csv" })) {
    const text = await response.text();
    parts.push(parts.length ? text.slice(text.indexOf("\n") + 1) : text);
  }
  const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name + ".csv" }).click();
  URL.revokeObjectURL(href);
}
