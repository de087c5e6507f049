import { action, actions } from "../actions.js";
import { link, make } from "../elements.js";
import { download } from "../parts/downloads.js";
import { fetchReport } from "../parts/report.js";

export async function reportView(id) {
  const report = await fetchReport(id);
  return [
    actions(
      link(`certificates/${id}`, "Back to the certificate", { class: "button" }),
      action("Print", () => print()),
      download("Save as a file", `${id}.html`, () => `v1/certificates/${id}/report`),
    ),
    make("p", { class: "byline" }, "Risk certificate · ", [
      ...report.querySelector("header").lastElementChild.childNodes,
    ]),
    [...report.querySelector("main").children],
  ];
}
