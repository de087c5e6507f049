// The team's key. It lasts while a tab is open, and the open tabs share it, so all of them are of one team.
//
// A tab that is asleep or at another address hears no message. So each sign-in has a random mark in local storage,
// which signing out removes, and a tab's key counts only while the mark that came with it is still there.

const NAME = `ergocert-key ${location.pathname}`;
const MARK = `ergocert-sign-in ${location.pathname}`;
const DRAFT = `ergocert-draft ${location.pathname}`;
const otherTabs = new BroadcastChannel(NAME);
const listeners = [];

const isCurrent = (mark) => mark !== null && mark === localStorage.getItem(MARK);

export const key = () => (isCurrent(sessionStorage.getItem(MARK)) ? sessionStorage.getItem(NAME) : null);

export const randomText = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** The name in session storage of something that was typed. It is removed when the key changes. */
export const draftName = (name) => `${DRAFT} ${name}`;

/** A pasted key may bring invisible characters, which no header can hold. */
export const cleaned = (text) => text.replace(/[^!-~]/g, "").replace(/^Bearer/i, "");

function adopt(secret, reason) {
  for (const name of Object.keys(sessionStorage)) {
    if ([NAME, MARK].includes(name) || name.startsWith(`${DRAFT} `)) sessionStorage.removeItem(name);
  }
  if (secret) {
    sessionStorage.setItem(NAME, secret);
    sessionStorage.setItem(MARK, localStorage.getItem(MARK));
  }
  for (const listener of listeners) listener(reason);
}

/** Signs all tabs in with this key. Null signs them all out. */
export function setKey(secret, reason) {
  if (secret) localStorage.setItem(MARK, randomText());
  else if (key()) localStorage.removeItem(MARK);
  adopt(secret, reason);
}

export const onKeyChange = (listener) => listeners.push(listener);

/** Drops a key that was signed out elsewhere, and asks the other tabs for the present one. */
function catchUp() {
  if (key()) return;
  if (sessionStorage.getItem(NAME)) adopt(null);
  otherTabs.postMessage({ isAsking: true });
}

otherTabs.addEventListener("message", ({ data }) => {
  if (data.isAsking && key()) otherTabs.postMessage({ secret: key(), mark: sessionStorage.getItem(MARK) });
  else if (!key() && data.secret && isCurrent(data.mark)) adopt(data.secret);
});
addEventListener("storage", (event) => [MARK, null].includes(event.key) && catchUp());
addEventListener("pageshow", catchUp);
document.addEventListener("visibilitychange", catchUp);
catchUp();
