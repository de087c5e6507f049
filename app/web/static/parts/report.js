// The report, as the service words it. The page shows its parts, so that no figure is rounded in two ways.

import { send } from "../api.js";
import { make } from "../elements.js";

export async function fetchReport(certificateId) {
  const html = await send(`v1/certificates/${certificateId}/report`, { read: "text" });
  return new DOMParser().parseFromString(html, "text/html");
}

/** For a page that has a first heading of its own. */
export function overviewOf(report) {
  const heading = report.querySelector("h1");
  heading.replaceWith(make("h2", {}, ...heading.childNodes));
  return report.querySelector("#overview");
}

/** The data's time column, step and zone, as a data set's `time` has them. The data set itself may be deleted. */
export const timeOf = (report) => JSON.parse(report.querySelector("meta[name=time]").content);
