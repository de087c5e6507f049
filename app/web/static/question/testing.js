// How a fit is tested, and how far ahead its promise looks.

import { Refusal } from "../api.js";
import { durationOf } from "../clock.js";
import { choiceField, grid, group, numberField, showIf, stepsField, textField, valueOf } from "../fields.js";
import { shifted } from "../words.js";

const WAYS = [
  ["", "A back-test"],
  ["holdout", "One hold-out"],
];

function periodIn(wrapper, clock) {
  const text = valueOf(wrapper)?.trim();
  if (text === undefined || /^\d+$/.test(text)) return text && Number(text);
  if (clock.hasCalendar && /^PT?\d+[A-Z]$/.test(durationOf(text))) return durationOf(text);
  const lengths = clock.hasCalendar ? ", or a length such as 4 weeks or 3 months" : "";
  throw new Refusal(`For \`period\`, give a number of ${clock.stepsName}${lengths}.`, 422, ["period"]);
}

export function testingPart({ clock, isFit }) {
  const example = clock.hasCalendar ? "Such as 4 weeks or 3 months" : `A number of ${clock.stepsName}`;
  const period = textField(
    "Period of the promise",
    "period",
    `${example}. By default, and at most, a quarter of the span that is tested.`,
  );
  const way = choiceField(
    "Test it by",
    "backtest",
    WAYS,
    "A back-test fits several times, and then once more on all the rows. A hold-out fits once, and never on its rows.",
    { "data-also": "holdout folds share" },
  );
  const folds = numberField("Folds", "folds", "It is fitted again before each. By default 3.", {
    min: 1,
    max: 20,
    step: 1,
  });
  const share = numberField("Latest rows to test on, in %", "share", "By default half.", { min: 1, max: 90 });
  const holdout = numberField("Latest rows to hold out, in %", "holdout", "", {
    min: 0,
    max: 90,
    value: 20,
    required: true,
  });
  const every = stepsField("Test a forecast every", "every", clock, "", "By default, as often as is useful.", {
    required: false,
  });

  function adapt() {
    showIf(isFit, way, every);
    showIf(isFit && !valueOf(way), folds, share);
    showIf(isFit && Boolean(valueOf(way)), holdout);
  }

  function spec() {
    const asShare = (wrapper) => valueOf(wrapper) && shifted(valueOf(wrapper), -2);
    const backtest = (valueOf(folds) ?? valueOf(share)) && { folds: valueOf(folds), share: asShare(share) };
    return {
      period: periodIn(period, clock),
      ...(isFit && { backtest, holdout: asShare(holdout), every: valueOf(every) }),
    };
  }

  const nodes = group(
    isFit ? "The test and the promise" : "The promise",
    grid(period, way, folds, share, holdout, every),
  );
  return { nodes, adapt, spec };
}
