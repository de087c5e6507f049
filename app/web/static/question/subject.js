// What is predicted, by whom, and how far ahead.

import { asChoices, choiceField, grid, group, offer, showIf, stepsField, valueOf } from "../fields.js";

const LEVELS = [
  ["", "None"],
  [0.8, "80%"],
  [0.9, "90%"],
  [0.95, "95%"],
  [0.99, "99%"],
];
const LONGEST_SUGGESTED = 48;
const UNCHOSEN = ["", "Choose a column"];

export const isOfClasses = (column) => Boolean(column) && column.type !== "number";

export function subjectPart(dataset, clock, isFit) {
  const columns = dataset.columns.filter(({ name, type }) => type !== "time" && !dataset.series?.by.includes(name));
  const names = columns.map(({ name }) => name);
  const targetField = choiceField(
    isFit ? "Column to forecast" : "Column of outcomes",
    "target",
    [UNCHOSEN, ...asChoices(names)],
    "",
    { required: true, chosen: names.length === 1 ? names[0] : "" },
  );
  const target = () => columns.find(({ name }) => name === valueOf(targetField));
  const others = () => columns.filter((column) => column !== target());

  const prediction = choiceField(
    "Column of your predictions",
    "prediction",
    [],
    "They must have been made without sight of these outcomes.",
    { required: true },
  );
  const steps = isFit
    ? stepsField(
        "Length of the forecast",
        "steps",
        clock,
        clock.season <= LONGEST_SUGGESTED ? clock.season : LONGEST_SUGGESTED,
        "",
        { max: 1000 },
      )
    : stepsField(
        "Length of each forecast",
        "steps",
        clock,
        1,
        "Above 1, the column holds whole forecasts back to back.",
        { max: 1000 },
      );
  const horizon = isFit
    ? stepsField("It starts this far ahead", "horizon", clock, 1, "1 is the next after the last outcome.")
    : stepsField(
        "Made this far ahead",
        "horizon",
        clock,
        "",
        "Of the first value of a forecast. Left empty, it is taken as 1, unless the errors show otherwise.",
        { required: false },
      );
  const interval = choiceField("Intervals", "interval", LEVELS, "The share of outcomes that they are to hold.", {
    chosen: isFit ? 0.9 : "",
  });

  function adapt() {
    offer(prediction, [UNCHOSEN, ...asChoices(others().map(({ name }) => name))]);
    showIf(!isFit, prediction);
    showIf(!isOfClasses(target()), interval);
    // A cross-validation's cutoffs say both.
    showIf(isFit || !dataset.cutoffs, steps, horizon);
  }

  function spec() {
    const length = valueOf(steps) > 1 ? valueOf(steps) : undefined;
    return {
      target: valueOf(targetField),
      prediction: valueOf(prediction),
      horizon: valueOf(horizon),
      steps: length,
      every: isFit ? undefined : length,
      interval: valueOf(interval) && { level: Number(valueOf(interval)) },
    };
  }

  return {
    nodes: group(
      isFit ? "What to forecast" : "What you predicted",
      grid(targetField, prediction, steps, horizon, interval),
    ),
    adapt,
    spec,
    target,
    others,
  };
}
