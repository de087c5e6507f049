// Choosing a metric, with the options that it takes.

import { fill, make, named } from "../elements.js";
import { asChoices, choiceField, grid, group, numberField, offer, valueOf } from "../fields.js";
import { METRICS } from "../metrics.js";
import { capitalised, spaced } from "../words.js";
import { isOfClasses } from "./subject.js";

const ALSO_CALLED = {
  absolute_error: "MAE",
  squared_error: "MSE",
  percentage_error: "MAPE",
  symmetric_percentage_error: "sMAPE",
  weighted_percentage_error: "WAPE",
  scaled_error: "MASE",
};

const titleOf = ({ name, title }) => capitalised(title) + (name in ALSO_CALLED ? ` (${ALSO_CALLED[name]})` : "");

/** A box for each pair of a true class and a predicted one. */
function costTable(labels) {
  const box = (truth, guess) =>
    numberField(["Cost of predicting “", named(guess), "” when it is “", named(truth), "”"], "cost", "", {
      required: true,
      value: Number(truth !== guess),
    });
  const boxes = labels.map((truth) => labels.map((guess) => box(truth, guess)));
  const byLabel = (values) => Object.fromEntries(labels.map((label, at) => [label, values[at]]));
  const given = () => byLabel(boxes.map((row) => byLabel(row.map(valueOf))));
  return Object.assign(group("Table of costs", grid(boxes)), { name: "table", given });
}

function optionField({ name, meaning, isRequired, isColumn }, { target, others }) {
  if (name === "table") return costTable(target()?.labels ?? []);
  const [label, hint] = [capitalised(spaced(name)), `${meaning}.${isRequired ? "" : " Optional."}`];
  const choices = isColumn
    ? others().map((column) => column.name)
    : name === "positive"
      ? (target()?.labels ?? [])
      : null;
  const attributes = { required: isRequired };
  return choices
    ? choiceField(label, name, [["", isRequired ? "Choose" : "Automatic"], ...asChoices(choices)], hint, attributes)
    : numberField(label, name, hint, attributes);
}

/** With `inherited`, the first choice is the metric that it gives. */
export function metricFields(context, label, inherited) {
  const { dataset, isFit, target } = context;
  const select = choiceField(label, "metric", []);
  const place = make("div", { class: "together" });
  const suitable = () =>
    METRICS.filter((one) => one.isOfClasses === isOfClasses(target()) && (one.readsPrediction || !isFit));
  const chosen = () => suitable().find(({ name }) => name === valueOf(select));
  let options = [];
  let shownFor;

  function adapt() {
    const usual = inherited
      ? ""
      : isOfClasses(target())
        ? "error_rate"
        : dataset.series
          ? "scaled_error"
          : "absolute_error";
    offer(
      select,
      [...(inherited ? [["", "The same as above"]] : []), ...suitable().map((one) => [one.name, titleOf(one)])],
      chosen()?.name ?? usual,
    );
    // A cap is in one metric's units and about one column, so it never carries over.
    const subject = JSON.stringify([chosen()?.name, target()?.name]);
    if (subject === shownFor) return;
    shownFor = subject;
    fill(place, (options = (chosen()?.options ?? []).map((option) => optionField(option, context))));
  }

  const entryOf = (one) => (one.control ? [one.control.name, valueOf(one)] : [one.name, one.given()]);
  const spec = () => chosen() && { name: chosen().name, ...Object.fromEntries(options.map(entryOf)) };
  return { nodes: [select, place], adapt, spec, metric: () => chosen() ?? inherited() };
}

/** For a label. */
export const inUnits = (metric) => (metric.isPercent ? ", in %" : "");
