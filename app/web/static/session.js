// The team's key. It lasts while a tab is open, and the open tabs share it, so all of them are of one team.

const NAME = `ergocert-key ${location.pathname}`;
const otherTabs = new BroadcastChannel(NAME);
const listeners = [];

export const key = () => sessionStorage.getItem(NAME);

/** A pasted key may bring invisible characters, which no header can hold. */
export const cleaned = (text) => text.replace(/[^!-~]/g, "").replace(/^Bearer/i, "");

function adopt(secret, reason) {
  if (secret) sessionStorage.setItem(NAME, secret);
  else sessionStorage.removeItem(NAME);
  for (const listener of listeners) listener(reason);
}

/** Null signs out. */
export function setKey(secret, reason) {
  adopt(secret, reason);
  otherTabs.postMessage({ secret });
}

export const onKeyChange = (listener) => listeners.push(listener);

otherTabs.addEventListener("message", ({ data }) => {
  if (data.isAsking && key()) otherTabs.postMessage({ secret: key() });
  else if (!data.isAsking && data.secret !== key()) adopt(data.secret);
});
if (!key()) otherTabs.postMessage({ isAsking: true });
