// The rows, groups, the monitor's limit, labels, and any field that has no box of its own.

import { Refusal } from "../api.js";
import { folded } from "../elements.js";
import {
  checkField,
  choiceField,
  grid,
  group,
  linesField,
  linesOf,
  numberField,
  offer,
  showIf,
  textField,
  valueOf,
} from "../fields.js";
import { fromTyped } from "../metrics.js";
import { inUnits } from "./metric.js";

const CONFIDENCES = [
  [0.1, "90%"],
  [0.05, "95%"],
  [0.01, "99%"],
];
const EXAMPLE = '{"seasons": [7]}';

function groupings({ dataset, clock, others }) {
  const calendar = [
    clock.hasHours && "hour",
    (clock.hasHours || clock.noun === "day") && "weekday",
    "month",
    "quarter",
    "year",
  ];
  const columns = [
    ...(dataset.series?.by ?? []),
    ...others()
      .filter(({ type }) => type !== "number")
      .map(({ name }) => name),
  ];
  const names = [...(clock.hasCalendar ? calendar : []), dataset.series && "series", ...columns].filter(Boolean);
  return [["", "Nothing"], ["step", "how far ahead"], ...[...new Set(names)].map((name) => [name, name])];
}

function labelsIn(wrapper) {
  const pairs = linesOf(wrapper).map((line) => /^([^=]+)=(.*)$/.exec(line));
  if (pairs.includes(null)) throw new Refusal("Write each label as name=value, such as site=north.", 422, ["labels"]);
  return pairs.length ? Object.fromEntries(pairs.map(([, name, value]) => [name.trim(), value.trim()])) : undefined;
}

function fieldsIn(wrapper) {
  const refusal = (why) =>
    new Refusal(`The further fields must be a JSON object, such as ${EXAMPLE}. ${why}`, 422, ["further"]);
  let fields;
  try {
    fields = JSON.parse(valueOf(wrapper) ?? "{}");
  } catch (error) {
    throw refusal(error.message);
  }
  if (fields === null || typeof fields !== "object" || Array.isArray(fields)) throw refusal("");
  return fields;
}

export function furtherPart(context, judging) {
  const { dataset, clock } = context;
  const type = clock.hasCalendar ? "date" : "number";
  const [from, to] = [
    textField("From", "from", "By default, the first row.", { type }),
    textField("To", "to", "By default, the last row.", { type }),
  ];
  const by = choiceField("Also give bounds by", "by", []);
  const independent = checkField(
    "The series do not move together",
    "independent_series",
    "Your word for it gives tighter bounds on past rows.",
  );
  const notLeaked = checkField(
    "The model never saw the outcomes",
    "not_leaked",
    "Your word for it lets a suspiciously good model pass, and is listed as an assumption.",
  );
  const limit = numberField(
    "",
    "limit",
    "The monitor raises an alarm past it. By default it is the certificate's bound.",
    { min: 0 },
  );
  const delta = choiceField(
    "Confidence",
    "delta",
    CONFIDENCES,
    "Of each promise, and of all the other bounds together.",
    { chosen: 0.05 },
  );
  const labels = linesField("Labels", "labels", "To find it by. One on each line, such as site=north.");
  const further = linesField("Further fields of the spec, as JSON", "further", "They overrule the boxes above.", {
    placeholder: EXAMPLE,
  });

  function adapt() {
    offer(by, groupings(context));
    limit.caption.textContent = `The monitor's limit${inUnits(judging.metric())}`;
    showIf(Boolean(dataset.series), independent);
  }

  const spec = () => ({
    from: valueOf(from),
    to: valueOf(to),
    by: valueOf(by),
    independent_series: valueOf(independent),
    not_leaked: valueOf(notLeaked),
    limit: fromTyped(judging.metric(), valueOf(limit)),
    delta: Number(valueOf(delta)),
    labels: labelsIn(labels),
    ...fieldsIn(further),
  });

  const nodes = [
    group("Which rows", grid(from, to, by, independent)),
    folded("The monitor's limit, labels and more", grid(limit, delta, labels, notLeaked), further),
  ];
  return { nodes, adapt, spec };
}
