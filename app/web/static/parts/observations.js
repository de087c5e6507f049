// Feeding a certificate's monitor, and taking rows out of it.

import { actions, confirmed, form, tell } from "../actions.js";
import { get, post, remove, withQuery } from "../api.js";
import { changing, folded, make, section } from "../elements.js";
import { grid, textField, valueOf } from "../fields.js";
import { fieldsNamed } from "../labels.js";
import { counted } from "../words.js";
import { download } from "./downloads.js";
import { rowsForm } from "./rows.js";

const STATES = {
  within: "The model is within its limit.",
  exceeded: "A limit is exceeded.",
  undecided: "Whether the model is within its limit is undecided.",
};
const PROMISES = {
  held: " The promise held.",
  broken: " The promise was broken.",
  at_risk: " The promise is at risk.",
};
const ALARMS = { raised: " An alarm stands.", warning: " A warning stands." };

/** A page may be empty though later ones are not. */
async function hasRows(path, span, cursor) {
  const { items, next } = await get(path, { ...span, limit: 1, cursor });
  return items.length > 0 || (next !== null && hasRows(path, span, next));
}

/** With no model left to count the other rows again, only all of them can be deleted. */
function removalForm(path, hasDates, takesSpan, onChange) {
  const type = hasDates ? "date" : "number";
  const [from, to] = [
    textField("From", "from", "By default, the first.", { type }),
    textField("To", "to", "By default, the last.", { type }),
  ];

  async function removeRows({ button }) {
    const span = { from: valueOf(from), to: valueOf(to) };
    if (!(await hasRows(path, span))) {
      tell(
        button,
        "open",
        `There are no observations${(span.from ?? span.to) ? " in that period" : ""}, so nothing was deleted.`,
      );
      return;
    }
    const which = `${(span.from ?? span.to) ? "The" : "All the"} observations${span.from ? ` from ${span.from}` : ""}${span.to ? ` up to ${span.to}` : ""}`;
    if (
      !(await confirmed(
        "Delete these observations?",
        `${which} are deleted for good. The alarm's history stays.`,
        "Delete",
      ))
    )
      return;
    await remove(withQuery(path, span));
    await onChange();
    tell(button, "good", "The observations are deleted.");
  }

  return form(
    { id: "forget", submit: "Delete observations", waiting: "Deleting…", isPrimary: false },
    takesSpan && grid(from, to),
    removeRows,
  );
}

export function observations(certificate, takesRows, onChange) {
  const path = `v1/certificates/${certificate.id}/observations`;
  const hasDates = certificate.bounds.some((entry) => typeof entry.from === "string");

  async function observe(rows, options, { once, button }) {
    const status = await post(withQuery(path, options), rows, once);
    await onChange();
    if (status.counting) {
      const waiting = "The rows are stored, and a worker is counting them. Reload this page in a few minutes.";
      return tell(button, "open", [waiting, ...status.warnings.map((text) => fieldsNamed(text))].join(" "));
    }
    const counts = `The monitor has now counted ${counted(status.rows, "row")}. ${STATES[status.state]}${ALARMS[status.alarm.state] ?? ""}${PROMISES[status.promise?.state] ?? ""}`;
    const isSound =
      status.alarm.state === "quiet" && ["shown_within", "too_few_rows", "no_rows"].includes(status.reason);
    const isClean = isSound && !status.warnings.length;
    tell(button, isClean ? "good" : "open", [counts, ...status.warnings.map((text) => fieldsNamed(text))].join(" "));
  }

  const effect = certificate.fit ? "The forecast then starts from them." : "Send your predictions with the outcomes.";
  const sending = [
    make("p", {}, `New rows go to the monitor, which raises an alarm if the model goes bad. ${effect}`),
    rowsForm({ id: "observe", submit: "Send to the monitor", mayCorrect: true }, observe),
  ];
  return section(
    "observations",
    takesRows ? "Add what happened since" : "What happened since",
    takesRows && changing(...sending),
    folded(
      "The rows that were sent",
      actions(download("Observations (CSV)", `${certificate.id}.observations.csv`, () => `${path}?format=csv`)),
      changing(removalForm(path, hasDates, takesRows, onChange)),
    ),
  );
}
