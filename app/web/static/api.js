// The public API, with the team's key where there is one, and each request as a curl command.

import { attempt, find, make } from "./elements.js";

const KEY = "ergocert-key";
const key = () => sessionStorage.getItem(KEY);

export const keepKey = (secret) => sessionStorage.setItem(KEY, secret.trim());

async function send(path, options = {}) {
  const headers = key() ? { Authorization: `Bearer ${key()}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The request could not be sent. Is the service running? If a file changed, choose it again.");
  });
  if (response.ok) return response;
  const { detail, fields = [] } = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  if (response.status === 401) {
    find("#key").hidden = false;
    Object.assign(find("#key .notice"), { textContent: key() ? detail : "This service needs a key.", hidden: false });
  }
  const message = response.status === 401 ? "Give your team's key at the top of this page." : detail;
  throw Object.assign(new Error(message), { status: response.status, fields });
}

export const get = async (path) => (await send(path)).json();

export const post = async (path, body) => (await send(path, { method: "POST", body })).json();

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The key itself is never shown. */
export function curl(path, ...options) {
  const authorization = key() ? ['-H "Authorization: Bearer $ERGOCERT_KEY"'] : [];
  return ["curl", quoted(new URL(path, location).href), ...authorization, ...options.map(quoted)].join(" ");
}

/** A link cannot carry a key, so with one the report is fetched and opened from memory. */
export function reportLink(certificateId, text, className = "") {
  const path = `v1/certificates/${certificateId}/report`;
  const link = make("a", { href: path, target: "_blank", className }, text);
  link.addEventListener("click", (event) => {
    if (!key()) return;
    event.preventDefault();
    // A browser allows a new tab only during the click.
    const tab = window.open();
    attempt(link.closest("section"), async () => {
      try {
        tab.location = URL.createObjectURL(await (await send(path)).blob());
      } catch (error) {
        tab?.close();
        throw error;
      }
    });
  });
  return link;
}
