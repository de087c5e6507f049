// A plot over time. The service draws it, as it draws those of a report.

import { post } from "../api.js";

/** A trace has a `label`, a `tone`, and `points` of [time, value] or a `band` of [time, lower, upper]. */
export async function plot(title, { step, zone, column }, traces) {
  const clock = { step, timezone: zone, column };
  const { html } = await post("v1/plots", { title, clock, traces: traces.filter(Boolean) });
  return new DOMParser().parseFromString(html, "text/html").querySelector("figure");
}
