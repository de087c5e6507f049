// What the model must be shown to do.

import { actions } from "../actions.js";
import { Refusal } from "../api.js";
import { make, quiet } from "../elements.js";
import { choiceField, grid, group, numberField, showIf, textField, valueOf } from "../fields.js";
import { fromTyped } from "../metrics.js";
import { shifted } from "../words.js";
import { inUnits, metricFields } from "./metric.js";

const MOST_REQUIREMENTS = 20;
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

function requirement(context, judging, onRemove) {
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
  const claim = choiceField("Over what", "claim", CLAIMS, "The long run needs many steady rows. Past rows are no forecast.");
  const legend = make("legend");
  const removal = make(
    "button",
    { type: "button", class: "link", onclick: () => onRemove(part) },
    "Remove this requirement",
  );

  function adapt(place) {
    legend.textContent = `Requirement ${place + 1}`;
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

  const node = make(
    "fieldset",
    { class: "requirement" },
    legend,
    grid(name, metric.nodes, kind, least, most, margin, claim),
    removal,
  );
  const part = { node, adapt, spec, first: name.control };
  return part;
}

export function requirementsPart(context, judging) {
  const listed = [];
  const place = make("div");
  const adder = make("button", { type: "button", onclick: add }, "Add a requirement");
  // A draft holds this too, and so brings the requirements back.
  const count = make("input", { type: "hidden", name: "requirement count", value: 0, oninput: makeUpCount });
  const changed = () => place.dispatchEvent(new Event("change", { bubbles: true }));

  function makeUpCount() {
    while (listed.length < Number(count.value)) {
      listed.push(requirement(context, judging, remove));
      place.append(listed.at(-1).node);
    }
  }

  function add() {
    count.value = listed.length + 1;
    makeUpCount();
    changed();
    listed.at(-1).first.focus();
  }

  function remove(part) {
    listed.splice(listed.indexOf(part), 1);
    part.node.remove();
    count.value = listed.length;
    changed();
    adder.focus();
  }

  function adapt() {
    listed.forEach((part, at) => part.adapt(at));
    adder.hidden = listed.length >= MOST_REQUIREMENTS;
  }

  const nodes = group(
    "Requirements",
    quiet("With any, the certificate gives a verdict: passed, failed or undecided."),
    count,
    place,
    actions(adder),
  );
  return {
    nodes,
    adapt,
    spec: () => ({ requirements: listed.length ? listed.map((part) => part.spec()) : undefined }),
  };
}
