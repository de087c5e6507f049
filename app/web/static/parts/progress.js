// A fit while it is queued or running.

import { action, actions, confirmed } from "../actions.js";
import { get, post } from "../api.js";
import { make, quiet } from "../elements.js";
import { isOver, pause, revisit } from "../visit.js";

const STAGES = {
  queued: "Waiting to start",
  preparing: "Preparing the rows",
  backtest: "Testing on past periods",
  pilot: "Searching for a good model",
  sampling: "Fitting the model",
  certifying: "Working out the certificate",
};
const RETRY_SECONDS = 2;
const LONG_SECONDS = 180;

const stageWords = ({ stage }) => STAGES[stage] ?? "Working";

/** The estimate can be out by a minute or more, so it is never shown as a figure. */
const outlookOf = ({ seconds_left: left }) =>
  left >= LONG_SECONDS ? "At this pace it may take several more minutes. " : "";

/** It builds the view again once the fit is done. */
export function progressOf(first) {
  const bar = make("progress", { "aria-label": "The fit's progress" });
  const [stage, outlook] = [make("p", { id: "stage", role: "status" }), quiet()];

  function show(text, progress) {
    // A screen reader hears each stage once, and not each percent.
    if (stage.textContent !== text) stage.textContent = text;
    bar.value = progress.fraction;
    outlook.textContent = `${outlookOf(progress)}It goes on if you leave this page.`;
  }

  async function watch(fit) {
    while (!fit.done) {
      show(
        fit.progress.waiting_for ? `Waiting for ${fit.progress.waiting_for}` : `${stageWords(fit.progress)}…`,
        fit.progress,
      );
      let next;
      while (!(next = await askAgain(fit))) {
        show("The service does not answer just now. Still trying…", fit.progress);
        await pause(RETRY_SECONDS);
      }
      fit = next;
    }
  }

  // A fit goes on through a restart of the service, so the page keeps asking.
  const askAgain = (fit) =>
    get(`v1/fits/${fit.id}`, { wait: 1 }).catch((error) => (error.mayPass ? null : Promise.reject(error)));

  async function cancel() {
    if (await confirmed("Cancel this fit?", "The work so far is lost.", "Cancel the fit"))
      await post(`v1/fits/${first.id}/cancel`);
  }

  watch(first).then(revisit, (error) => isOver(error) || revisit());
  return make("div", { class: "panel" }, stage, bar, outlook, actions(action("Cancel", cancel, { class: "changes" })));
}
