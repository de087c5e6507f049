// Renewing a promise whose period is over.

import { action, actions } from "../actions.js";
import { get, post, withQuery } from "../api.js";
import { changing, make } from "../elements.js";
import { go } from "../visit.js";

/** Those in which all of the period's outcomes have come. */
export const ENDED = ["held", "broken", "incomplete"];

const ofEachTarget = (monitor) => (monitor.targets.length ? monitor.targets : [monitor]);
const endedIn = (monitor) => ofEachTarget(monitor).filter(({ promise }) => ENDED.includes(promise?.state));

/** Each target has its own promise, and gets its own new certificate. */
async function renew(id, once) {
  const monitor = await get(`v1/certificates/${id}/monitor`);
  const due = endedIn(monitor);
  let renewal;
  // With none due, the service makes a first promise, or says why it cannot.
  for (const [place, { target }] of (due.length ? due : [monitor]).entries())
    renewal = await post(withQuery(`v1/certificates/${id}/renew`, { target }), undefined, `${once}-${place}`);
  go(`certificates/${renewal.id}`);
}

export const renewButton = (id, text, attributes) =>
  changing(actions(action(text, ({ once }) => renew(id, once), attributes)));

/** What a certificate's page offers, given its monitor's status. */
export function renewalOffer({ id, headline }, monitor) {
  if (endedIn(monitor).length) return renewButton(id, "Renew the promise", { class: "primary" });
  const hadNone = headline.claim === "next_period" && !monitor.promise && monitor.rows > 0;
  return hadNone && renewButton(id, "Ask for a promise, with the later rows");
}

export const renewedBy = ({ id }, monitor) => {
  const promises = ofEachTarget(monitor).flatMap((one) => one.earlier_promises);
  return promises
    .filter(({ certificate }) => certificate === id)
    .map(({ renewed_by: next }) =>
      make(
        "p",
        { class: "notice good" },
        "Its promise has been renewed. ",
        make("a", { href: `#/certificates/${next}` }, "See the next one."),
      ),
    );
};
