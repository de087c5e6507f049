// How errors are measured, and what the model is compared with.

import { get } from "../api.js";
import { moment } from "../clock.js";
import { asChoices, choiceField, grid, group, numberField, offer, showIf, stepsField, valueOf } from "../fields.js";
import { latestOnly } from "../visit.js";
import { shortId } from "../words.js";
import { metricFields } from "./metric.js";

const BASELINES = [
  ["", "Nothing"],
  ["lag", "Repeating an earlier value"],
  ["column", "Another column of predictions"],
  ["fit", "An earlier fit"],
];

export function judgingPart(context) {
  const { clock, target, others } = context;
  const metric = metricFields(context, "Measure of error");
  const threshold = numberField(
    "Threshold",
    "threshold",
    "A probability, between 0 and 1. By default 0.5, or what a table of costs implies.",
    {
      min: 0,
      max: 1,
    },
  );
  const hasTwoClasses = () => target()?.labels?.length === 2;
  const baseline = choiceField(
    "Baseline to compare with",
    "baseline",
    BASELINES,
    "The certificate says whether the model is better.",
  );
  const sources = {
    lag: stepsField("The value this long before", "lag", clock, clock.season),
    column: choiceField("The baseline's column", "column", [], "", { required: true }),
    fit: choiceField("The earlier fit", "fit", [], "It must predict the same column, as far ahead.", {
      required: true,
    }),
  };
  let fitsOf;

  const offerFits = latestOnly(
    (name) =>
      get("v1/fits", { target: name, state: "succeeded", view: "short" }).then(
        ({ items }) => items,
        () => null,
      ),
    (fits) => {
      if (!fits) fitsOf = undefined;
      const first = [
        "",
        fits ? (fits.length ? "Choose a fit" : "There is none of this column") : "The fits could not be listed",
      ];
      offer(sources.fit, [
        first,
        ...(fits ?? []).map(({ id, created_at: made }) => [id, `Fit ${shortId(id)}, ${moment(made)}`]),
      ]);
    },
  );

  function adapt() {
    metric.adapt();
    showIf(hasTwoClasses(), threshold);
    if (hasTwoClasses()) threshold.caption.textContent = `Threshold for predicting “${target().labels[1]}”`;
    offer(sources.column, [["", "Choose a column"], ...asChoices(others().map(({ name }) => name))]);
    for (const [kind, source] of Object.entries(sources)) showIf(kind === valueOf(baseline), source);
    if (valueOf(baseline) === "fit" && target() && fitsOf !== target()) offerFits((fitsOf = target()).name);
  }

  function spec() {
    const kind = valueOf(baseline);
    return {
      metric: metric.spec(),
      threshold: hasTwoClasses() ? valueOf(threshold) : undefined,
      baseline: kind && { [kind]: valueOf(sources[kind]) },
    };
  }

  const nodes = group("How to judge it", grid(metric.nodes, threshold), grid(baseline, Object.values(sources)));
  return { nodes, adapt, spec, metric: metric.metric, hasBaseline: () => Boolean(valueOf(baseline)) };
}
