// What the model must be shown to do.

import { Refusal } from "../api.js";
import { choiceField, grid, numberField, showIf, textField, valueOf } from "../fields.js";
import { fromTyped } from "../metrics.js";
import { shifted } from "../words.js";
import { inUnits, metricFields } from "./metric.js";
import { repeated } from "./repeated.js";

const KINDS = [
  ["at_most", "At most"],
  ["at_least", "At least"],
  ["between", "Between two limits"],
  ["better", "Better than the baseline"],
];
const CLAIMS = [
  ["", "Over the next period"],
  ["long_run", "In the long run"],
  ["observed", "On these past rows only"],
];

function requirement(context, judging) {
  const name = textField("Name", "name", "What the verdict calls it. Optional.", { maxlength: 200 });
  const metric = metricFields(context, "Measure", judging.metric);
  const kind = choiceField("It must be", "kind", KINDS);
  const [least, most] = ["at_least", "at_most"].map((end) => numberField("", end, "", { required: true }));
  const margin = numberField(
    "By at least, in %",
    "better_than_baseline_by",
    "Of the baseline's error. 0 asks only for better.",
    { value: 0, min: 0, max: 99.9, required: true },
  );
  const claim = choiceField(
    "Over what",
    "claim",
    CLAIMS,
    "The long run needs many steady rows. Past rows are no forecast.",
  );

  function adapt() {
    metric.adapt();
    least.caption.textContent = `Lower limit${inUnits(metric.metric())}`;
    most.caption.textContent = `Upper limit${inUnits(metric.metric())}`;
    showIf(["at_least", "between"].includes(valueOf(kind)), least);
    showIf(["at_most", "between"].includes(valueOf(kind)), most);
    showIf(valueOf(kind) === "better", margin);
  }

  function spec() {
    const isRelative = valueOf(kind) === "better";
    if (isRelative && !judging.hasBaseline())
      throw new Refusal("To require a model to beat a baseline, choose one.", 422, ["baseline"]);
    return {
      name: valueOf(name),
      metric: metric.spec(),
      at_least: fromTyped(metric.metric(), valueOf(least)),
      at_most: fromTyped(metric.metric(), valueOf(most)),
      better_than_baseline_by: isRelative ? shifted(valueOf(margin) ?? 0, -2) : undefined,
      claim: valueOf(claim),
    };
  }

  return { nodes: grid(name, metric.nodes, kind, least, most, margin, claim), adapt, spec };
}

export function requirementsPart(context, judging) {
  const hint = "With any, the certificate gives a verdict: passed, failed or undecided.";
  return repeated({ name: "requirements", noun: "requirement", hint }, () => requirement(context, judging));
}
