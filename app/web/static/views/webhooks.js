// Where the service posts its events, and how each delivery fared.

import { action, actions, confirmed, form } from "../actions.js";
import { get, post, Refusal, remove } from "../api.js";
import { moment } from "../clock.js";
import { announce, changing, chip, fill, focusOn, folded, make, named, quiet, section, table } from "../elements.js";
import { checkList, textField, valueOf } from "../fields.js";
import { livePart } from "../parts/live.js";
import { shownOnce } from "../parts/shown-once.js";
import { counted } from "../words.js";

const EVENTS = {
  "fit.succeeded": "A fit succeeded",
  "fit.failed": "A fit failed",
  "fit.cancelled": "A fit was cancelled",
  "monitor.warning": "A monitor gave a warning",
  "monitor.alarm": "A monitor raised an alarm",
  "promise.ended": "A promise's period ended",
};
const TONES = { pending: "open", delivered: "good", failed: "bad" };
const LATEST_DELIVERIES = 20;

const eventName = (event) => EVENTS[event] ?? event;

function deliveryCells({ event, state, created_at: made, attempts, next_attempt_at: next, log }) {
  const last = log.at(-1);
  const answer = last && (last.error ?? `It answered ${last.status}.`);
  const more = [attempts > 0 && `${counted(attempts, "attempt")}.`, answer, next && `Next try: ${moment(next)}.`];
  return [
    [eventName(event), make("small", {}, moment(made))],
    [chip(TONES[state], state), make("small", {}, named(more.filter(Boolean).join(" ")))],
  ];
}

/** They are fetched each time that the fold is opened. */
function deliveries({ id }) {
  const fold = folded("Its latest deliveries");
  async function build() {
    const { items } = await get(`v1/webhooks/${id}/deliveries`, { limit: LATEST_DELIVERIES });
    return items.length
      ? table("stacks", ["Event", "Result"], items.map(deliveryCells))
      : quiet("None in the last 30 days.");
  }
  fold.addEventListener("toggle", () => fill(fold, fold.firstChild, fold.open && livePart(build)));
  return fold;
}

function creation(onCreated) {
  const url = textField("Address", "url", "Its host must be one that whoever runs this service allows.", {
    type: "url",
    required: true,
    maxlength: 2000,
  });
  const events = checkList("Events", "events", Object.entries(EVENTS), "");
  for (const { control } of events.boxes) control.defaultChecked = true;

  async function create({ once }) {
    if (!events.checked().length) throw new Refusal("Tick at least one event.", 422, ["events"]);
    const made = await post("v1/webhooks", { url: valueOf(url), events: events.checked() }, once);
    element.reset();
    await onCreated(made);
  }

  // An address often holds a secret, so no draft of it is kept.
  const element = form(
    { id: "webhook", submit: "Add the webhook", waiting: "Adding…", draft: null },
    [url, events],
    create,
  );
  return element;
}

export function webhooksView() {
  const fresh = make("div");

  async function removeIt({ id }) {
    if (!(await confirmed("Delete this webhook?", "Its deliveries go too, even those that wait to be sent.", "Delete")))
      return;
    await remove(`v1/webhooks/${id}`);
    if (fresh.dataset.of === id) fill(fresh);
    await list.refresh();
    announce("The webhook is deleted.");
    focusOn(list);
  }

  const panel = (webhook) =>
    make(
      "div",
      { class: "panel" },
      make("p", {}, make("b", {}, named(webhook.url)), webhook.disabled_at && [" ", chip("bad", "stopped")]),
      webhook.disabled_at &&
        quiet(`Its receiver answered 410 on ${moment(webhook.disabled_at)}, so it gets no more events.`),
      quiet(`Made ${moment(webhook.created_at)}. ${webhook.events.map(eventName).join(". ")}.`),
      deliveries(webhook),
      changing(actions(action("Delete this webhook", () => removeIt(webhook), { class: "link danger" }))),
    );
  const list = livePart(async () => {
    const { items } = await get("v1/webhooks", { limit: 200 });
    return items.length ? items.map(panel) : quiet("None yet.");
  });

  async function onCreated({ id, secret }) {
    await list.refresh();
    shownOnce(fresh, id, "secret", secret);
  }

  return [
    make("h1", {}, "Webhooks"),
    make("p", { class: "byline" }, "The service posts a signed message to each when a fit ends or a monitor has news."),
    list,
    changing(section("adding", "Add a webhook", creation(onCreated), fresh)),
  ];
}
