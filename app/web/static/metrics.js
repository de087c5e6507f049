// The metrics that the service knows, which it writes into the page.

import { number, shifted } from "./words.js";

export const METRICS = JSON.parse(document.querySelector("#metrics").textContent);

export const metricNamed = (name) => METRICS.find((metric) => metric.name === name);

/** Rates are typed and shown as percentages. */
export const fromTyped = (metric, value) => (metric.isRate && value !== undefined ? shifted(value, -2) : value);

export const figure = (metric, value, digits = 3, rounding = "halfEven") =>
  number(metric.isRate ? shifted(value, 2) : value, digits, rounding) + (metric.isPercent ? "%" : "");

/** The end, or the ends, that matter, rounded outwards as the report rounds them. */
export function extent(metric, { lower, bound }) {
  const [least, most] = [figure(metric, lower ?? 0, 3, "floor"), figure(metric, bound, 3, "ceil")];
  return { lower: `at most ${most}`, higher: `at least ${least}`, zero: `between ${least} and ${most}` }[metric.better];
}
