// Sums of the forecasts, over their first steps or over groups of series.

import { Refusal } from "../api.js";
import { choiceField, grid, showIf, stepsField, textField, valueOf } from "../fields.js";
import { repeated } from "./repeated.js";

/** Each choice of series to sum has its `by`, as JSON. */
function groupings({ dataset, others }) {
  const labels = others().filter(({ type }) => type !== "number");
  const keys = dataset.series?.by.length > 1 ? dataset.series.by : [];
  const columns = [...keys, ...labels.map(({ name }) => name)];
  return [
    ["", "Each series by itself"],
    ["[]", "All the series"],
    ...columns.map((name) => [JSON.stringify([name]), `Those that share a value of ${name}`]),
  ];
}

function total(context) {
  const { dataset, clock } = context;
  const name = textField("Name", "name", "Such as lead time.", { maxlength: 200, required: true });
  const steps = stepsField("Sum the first", "steps", clock, "", dataset.series ? "Empty keeps each step apart." : "", {
    required: !dataset.series,
  });
  const by = choiceField("Sum over", "by", groupings(context));

  function spec() {
    if (valueOf(steps) === undefined && valueOf(by) === undefined) {
      const refusal = new Refusal("A total must sum over some steps, some series, or both.", 422);
      throw Object.assign(refusal, { controls: [steps.control, by.control] });
    }
    return { name: valueOf(name), steps: valueOf(steps), by: valueOf(by) && JSON.parse(valueOf(by)) };
  }

  return { nodes: grid(name, steps, by), adapt: () => showIf(Boolean(dataset.series), by), spec };
}

export function totalsPart(context) {
  const hint = "Quantiles do not add up, so a sum over a lead time or over a group of series gets its own.";
  const part = repeated({ name: "totals", noun: "total", hint }, () => total(context));

  function adapt() {
    showIf(context.isOfOneNumber(), part.nodes);
    part.adapt();
  }

  return { ...part, adapt };
}
