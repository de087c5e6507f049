// What the page calls the API's fields, so that a message can name a box that is in another form.

import { spaced } from "./words.js";

export const UPLOAD_LABELS = {
  name: "Name",
  series_by: "Columns that tell series apart",
  wide: "Each column is a series of its own",
  time: "Time column",
  missing: "Codes for a missing value",
  day_first: "Order of dates",
  timezone: "Time zone",
  step: "Time between rows",
  duplicates: "Rows that share a time",
  absent: "A time with no row",
  origin: "Column of cutoffs or folds",
  series: "Keep only rows where",
  categories: "Columns of labels",
  numbers: "Columns of numbers",
  decimal: "Decimal mark",
  header_row: "Row of names",
};

const QUESTION_LABELS = {
  backtest: "Test it by",
  baseline: "Baseline to compare with",
  by: "Also give bounds by",
  delta: "Confidence",
  every: "Test a forecast every",
  folds: "Folds",
  holdout: "Latest rows to hold out",
  horizon: "How far ahead",
  independent_series: "The series do not move together",
  interval: "Intervals",
  known_ahead: "Known ahead",
  known_after: "Each outcome is known after",
  limit: "The monitor's limit",
  metric: "Measure of error",
  not_leaked: "The model never saw the outcomes",
  period: "Period of the promise",
  quantiles: "Quantiles",
  share: "Latest rows to test on",
  steps: "Length of the forecast",
  threshold: "Threshold",
  totals: "Totals",
};

// These are also everyday words of the API's answers, so only the upload's own form takes them for its boxes.
const AMBIGUOUS = ["name", "series", "time"];

const usualLabel = (name) => (AMBIGUOUS.includes(name) ? null : { ...UPLOAD_LABELS, ...QUESTION_LABELS }[name]);

/**
 * Shows each field that the service's sentence marks with backticks by its label. `labelOf` gives a form's own labels.
 * A backtick in a user's text has a backslash before it.
 */
export function fieldsNamed(sentence, labelOf = () => null) {
  const parts = sentence.split(/(?<!\\)`/).map((part) => part.replaceAll("\\`", "`"));
  return parts.map((part, at) => (at % 2 ? `“${labelOf(part) ?? usualLabel(part) ?? spaced(part)}”` : part)).join("");
}
