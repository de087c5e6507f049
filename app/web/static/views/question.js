// Asking for a forecast, or for a certificate of the user's own predictions.

import { action, commandOf, form, tell } from "../actions.js";
import { curl, get, post } from "../api.js";
import { Clock } from "../clock.js";
import { link, make, named } from "../elements.js";
import { fieldsNamed } from "../labels.js";
import { certify } from "../question/certify.js";
import { inputsPart } from "../question/inputs.js";
import { judgingPart } from "../question/judging.js";
import { furtherPart } from "../question/further.js";
import { requirementsPart } from "../question/requirements.js";
import { subjectPart } from "../question/subject.js";
import { testingPart } from "../question/testing.js";
import { totalsPart } from "../question/totals.js";
import { go } from "../visit.js";
import { counted, whole } from "../words.js";

const JOBS = {
  forecast: { title: "Forecast", list: "fits", submit: "Fit and forecast", waiting: "Starting the fit…" },
  certify: { title: "Certify your predictions in", list: "certificates", submit: "Certify", waiting: "Certifying…" },
};

/** Each part has its `nodes`, gives its fields of the `spec`, and will `adapt` to what the others hold. */
function partsOf(dataset, clock, isFit) {
  const subject = subjectPart(dataset, clock, isFit);
  const { target, others, isOfOneNumber } = subject;
  const context = { dataset, clock, isFit, target, others, isOfOneNumber };
  const judging = judgingPart(context);
  const later = [
    isFit && totalsPart(context),
    isFit && inputsPart(context),
    judging,
    requirementsPart(context, judging),
    testingPart(context),
    furtherPart(context, judging),
  ];
  return [subject, ...later.filter(Boolean)];
}

function planOf({ rows, inputs, spec }) {
  if (!rows) return "Nothing is amiss so far. This data set is large, so its rows are checked when the fit starts.";
  const test = spec.backtest
    ? `after a back-test on the latest ${whole(rows.holdout)}, in ${counted(spec.backtest.folds, "fold")}`
    : `and be judged on the latest ${whole(rows.holdout)}`;
  return `It would train on ${counted(rows.training, "row")} with ${counted(inputs.length, "input")}, ${test}.`;
}

export async function questionView(id, jobName) {
  const { title, list, submit, waiting } = JOBS[jobName];
  const dataset = await get(`v1/datasets/${id}`);
  const clock = new Clock(dataset.time);
  const parts = partsOf(dataset, clock, list === "fits");
  const spec = () => Object.assign({ dataset: id }, ...parts.map((part) => part.spec()));
  const adapt = () => parts.forEach((part) => part.adapt());

  async function ask({ once }) {
    go(`${list}/${list === "fits" ? (await post("v1/fits", spec(), once)).id : await certify(spec(), once)}`);
  }

  async function check({ button }) {
    if (!button.form.reportValidity()) return;
    const found = await post("v1/fits?dry_run=true", spec());
    const [plan, warnings] = [planOf(found), found.warnings];
    tell(button, warnings.length ? "open" : "good", [plan, ...warnings.map((text) => fieldsNamed(text))].join(" "));
  }

  const beside = list === "fits" && action("Check without fitting", check);
  const element = form(
    { id: "question", submit, waiting, beside },
    parts.map((part) => part.nodes),
    ask,
  );
  element.addEventListener("change", adapt);
  adapt();
  const period = dataset.time ? `, ${clock.period(dataset.time.start, dataset.time.end)}` : "";
  return [
    make("h1", {}, `${title} `, named(dataset.name ?? "this data set")),
    make(
      "p",
      { class: "byline" },
      link(`datasets/${id}`, counted(dataset.rows, "row")),
      `${period}. Decide all this before you see a result: trying again until it passes voids the guarantee.`,
    ),
    element,
    commandOf(element, () => curl(`v1/${list}`, "-d", JSON.stringify(spec()))),
  ];
}
