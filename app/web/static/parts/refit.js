// Fitting again on more rows, and whether to switch to the result.

import { form } from "../actions.js";
import { get, post } from "../api.js";
import { moment } from "../clock.js";
import { link, make, section } from "../elements.js";
import { choiceField, wideGrid, valueOf } from "../fields.js";
import { go } from "../visit.js";
import { counted, shortId } from "../words.js";
import { livePart } from "./live.js";

const DECISIONS = {
  switch: ["good", "Switch to this refit.", "It is shown to be better than"],
  keep: ["bad", "Keep the earlier fit.", "This refit is shown to be worse than"],
  undecided: [
    "open",
    "There is no case for switching yet.",
    "This refit fails a requirement, or is not shown to stay better than",
  ],
};

export function switchNotice(fit) {
  const [tone, lead, reason] = DECISIONS[fit.switch.decision];
  const earlier = link(`fits/${fit.parent}`, "the earlier fit");
  return make(
    "p",
    { id: "switch", class: `notice ${tone}` },
    make("b", {}, lead),
    ` ${reason} `,
    earlier,
    ", on rows that neither had seen when it predicted them.",
  );
}

export function refitSection(fit) {
  const choices = livePart(async () => {
    const { items } = await get("v1/datasets", { limit: 50, created_after: fit.created_at, view: "short" });
    const later = items.map(({ id, name, rows, created_at: made }) => [
      id,
      `${name ?? shortId(id)}: ${counted(rows, "row")}, ${moment(made)}`,
    ]);
    const dataset = choiceField(
      "On which rows",
      "dataset",
      [["", "The old rows and the observations"], ...later],
      "Or a data set that was made since this fit.",
    );

    async function refit({ once }) {
      go(`fits/${(await post(`v1/fits/${fit.id}/refit`, { dataset: valueOf(dataset) }, once)).id}`);
    }

    return form(
      { id: "refit", submit: "Refit", waiting: "Starting the refit…", isPrimary: false },
      wideGrid(dataset),
      refit,
    );
  });
  return section(
    "refitting",
    "Fit again",
    make("p", {}, "The same question on more rows. The result says whether to switch, and this fit stays as it is."),
    choices,
  );
}
