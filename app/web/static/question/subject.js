// What is predicted, by whom, and how far ahead.

import { Refusal } from "../api.js";
import { durationOf } from "../clock.js";
import { folded } from "../elements.js";
import {
  asChoices,
  checkList,
  choiceField,
  grid,
  group,
  offer,
  showIf,
  stepsField,
  textField,
  valueOf,
} from "../fields.js";
import { shifted } from "../words.js";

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

function levelsIn(wrapper) {
  const levels = valueOf(wrapper)
    ?.split(/[\s,;%]+/)
    .filter(Boolean)
    .map(Number);
  // 0.1, 0.9 would be taken for a tenth of a percent.
  if (levels && (!levels.every((level) => level >= 0.1 && level <= 99.9) || levels.every((level) => level < 1)))
    throw new Refusal("Give `quantiles` as percentages from 0.1 to 99.9, such as 10, 50, 90.", 422, ["quantiles"]);
  return levels?.map((level) => shifted(level, -2));
}

/** One name, or a list where there are several. */
const oneOrMore = (first, more) => (more.length ? [first, ...more] : first);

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
  const isColumn = (text) => dataset.columns.some(({ name }) => name === text);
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

  const knownAfter = textField(
    "Each outcome is known after",
    "known_after",
    "A wait such as 6 months, or the name of a column of dates. Optional.",
    { "data-also": "horizon" },
  );
  const quantiles = textField("Quantiles, in %", "quantiles", "Such as 10, 50, 90. Each is forecast for every step.");
  const further = isFit
    ? checkList(
        "Further columns to forecast",
        "further targets",
        asChoices(columns.filter((one) => !isOfClasses(one)).map(({ name }) => name)),
        "One network then forecasts them all, with no intervals.",
      )
    : checkList(
        "Further columns of predictions",
        "candidates",
        asChoices(names),
        "All are then ranked on a leaderboard, on the rows that they share.",
      );
  const furtherFold = folded(isFit ? "Forecast several columns" : "Compare several models", further);
  const isOfOneNumber = () => !isOfClasses(target()) && !(isFit && further.checked().length);

  function adapt() {
    offer(prediction, [UNCHOSEN, ...asChoices(others().map(({ name }) => name))]);
    showIf(!isFit, prediction);
    const taken = [valueOf(targetField), valueOf(prediction)];
    for (const box of further.boxes) showIf(!taken.includes(box.control.value), box);
    showIf(further.boxes.some((box) => !box.hidden) && !(isFit && isOfClasses(target())), further);
    furtherFold.hidden = further.hidden;
    showIf(isOfOneNumber(), interval);
    showIf(isFit && isOfOneNumber(), quantiles);
    // A cross-validation's cutoffs say both.
    showIf(isFit || !dataset.cutoffs, steps, horizon);
    showIf(clock.isOfEvents, knownAfter);
    if (clock.isOfEvents) showIf(false, horizon);
  }

  function spec() {
    const length = valueOf(steps) > 1 ? valueOf(steps) : undefined;
    return {
      target: oneOrMore(valueOf(targetField), isFit ? further.checked() : []),
      prediction: oneOrMore(valueOf(prediction), isFit ? [] : further.checked()),
      quantiles: levelsIn(quantiles),
      horizon: valueOf(horizon),
      known_after: isColumn(valueOf(knownAfter))
        ? valueOf(knownAfter)
        : valueOf(knownAfter) && durationOf(valueOf(knownAfter)),
      steps: length,
      every: isFit ? undefined : length,
      interval: valueOf(interval) && { level: Number(valueOf(interval)) },
    };
  }

  return {
    nodes: group(
      isFit ? "What to forecast" : "What you predicted",
      grid(targetField, prediction, steps, horizon, knownAfter, interval, quantiles),
      furtherFold,
    ),
    adapt,
    spec,
    target,
    others,
    isOfOneNumber,
  };
}
