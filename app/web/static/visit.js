// The stay at one address as one team. When it ends, so do its timers, and no late answer reaches the next.

let visit = new AbortController();

export function beginVisit() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

export const currentVisit = () => visit.signal;

export const isOver = (error) => error.name === "AbortError";

export async function pause(seconds) {
  const signal = currentVisit();
  await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  signal.throwIfAborted();
}

/** While the tab is in view, and at once when it comes back. `work` shows its own failures. */
export function every(seconds, work) {
  const signal = currentVisit();
  let isWorking = false;
  async function tick() {
    if (document.hidden || isWorking) return;
    isWorking = true;
    await work().finally(() => (isWorking = false));
  }
  const timer = setInterval(tick, 1000 * seconds);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", tick, { signal });
}

/** Of overlapping calls, only the last one's answer is shown. */
export function latestOnly(ask, show) {
  let latest;
  return async (...given) => {
    const turn = (latest = Symbol());
    const answer = await ask(...given);
    if (turn === latest) show(answer);
  };
}

export function go(address) {
  location.hash = `#/${address}`;
}

/** Build this address again. */
export const revisit = () => dispatchEvent(new HashChangeEvent("hashchange"));
