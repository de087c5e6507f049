// A plot over time. The service draws it, as it draws those of a report.

import { post } from "../api.js";

/**
 * A trace has a `label`, a `tone`, and `points` of [time, value] or a `band` of [time, lower, upper].
 * `quantiles` are drawn as a fan, and each is [time, {level: value}].
 */
export async function plot(title, { step, zone, column }, traces, quantiles = []) {
  const clock = { step, timezone: zone, column };
  const { html } = await post("v1/plots", { title, clock, traces: traces.filter(Boolean), quantiles });
  return new DOMParser().parseFromString(html, "text/html").querySelector("figure");
}
