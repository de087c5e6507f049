// The public API, with the team's key where there is one.

import { key, setKey } from "./session.js";
import { currentVisit } from "./visit.js";

const UNREACHABLE = "The service cannot be reached. Check your connection, and try again.";

/** `status` is 0 where no answer came. */
export class Refusal extends Error {
  constructor(message, status = 0, fields = []) {
    super(message);
    Object.assign(this, { status, fields });
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function withQuery(path, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const query = new URLSearchParams(pairs.filter(([, value]) => ![undefined, null, "", false].includes(value)));
  return query.size ? `${path}?${query}` : path;
}

/** Marks a field as the service's sentences do. A path may hold a column's name. */
const marked = (path) => `\`${path.replaceAll("`", "\\`")}\``;

async function refusalOf(response) {
  const problem = await response.json().catch(() => ({}));
  const parts = problem.errors?.map(({ path, message }) => (path ? `${marked(path)}: ${message}` : message)).join(" ");
  const detail = parts || problem.detail || `The service answered ${response.status}. Try again shortly.`;
  return Object.assign(new Refusal(detail, response.status, problem.fields), { code: problem.code });
}

/** `read` is the method of a response that takes its body. */
export async function send(path, { method = "GET", body, once, secret = key(), read = "json" } = {}) {
  const visit = currentVisit();
  const headers = { ...(secret && { Authorization: `Bearer ${secret}` }), ...(once && { "Idempotency-Key": once }) };
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  try {
    // It is let finish though nobody waits for it, since the service ends the process of a request that is dropped.
    const response = await fetch(path, { method, headers, body: sent, cache: "no-store" });
    if (!response.ok) throw await refusalOf(response);
    return response.status === 204 ? null : await response[read]();
  } catch (error) {
    // With no key, asking for the team is how the page finds out whether it needs one.
    const isShutOut = error.status === 401 && secret === key() && (secret || path !== "v1/team");
    if (isShutOut && !visit.aborted)
      setKey(null, secret ? "Your key is no longer accepted." : "This service now needs a key.");
    if (error instanceof Refusal) throw error;
    throw new Refusal(UNREACHABLE + (body instanceof File ? " If the file has changed, choose it again." : ""));
  } finally {
    visit.throwIfAborted();
  }
}

export const get = (path, parameters = {}) => send(withQuery(path, parameters));

/** Requests with the same `once` create one thing. */
export const post = (path, body, once) => send(path, { method: "POST", body, once });

export const remove = (path) => send(path, { method: "DELETE" });

/** Null for a record that has been deleted. */
export const getIfKept = (path) => get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The key itself is never shown. */
export function curl(path, ...options) {
  const authorization = key() ? ['-H "Authorization: Bearer $ERGOCERT_KEY"'] : [];
  return ["curl", quoted(new URL(path, location).href), ...authorization, ...options.map(quoted)].join(" ");
}
