// What the pages of a finished fit and of a certificate share.

import { get, getIfKept } from "../api.js";
import { Clock } from "../clock.js";
import { changing, fill, focusOn, folded, link, make, named } from "../elements.js";
import { every } from "../visit.js";
import { downloads } from "./downloads.js";
import { forecastSection } from "./forecast.js";
import { observations } from "./observations.js";
import { renewalOffer, renewedBy } from "./renewal.js";
import { fetchReport, overviewOf, timeOf } from "./report.js";
import { sharing } from "./sharing.js";

const REFRESH_SECONDS = 20;

export const datasetLink = (dataset, name) =>
  dataset
    ? link(`datasets/${dataset.id}`, named(dataset.name ?? "Its data set"))
    : [named(name ?? "Its data set"), " (deleted)"];

export const labelsOf = (labels) => Object.entries(labels ?? {}).map(([name, value]) => named(`${name}: ${value}`));

/** A certificate, and whatever is still kept of its fit and its data set. */
export async function recordsOf(certificateId, knownFit) {
  const path = `v1/certificates/${certificateId}`;
  const [certificate, report, monitor] = await Promise.all([
    get(path),
    fetchReport(certificateId),
    get(`${path}/monitor`),
  ]);
  const [dataset, fit] = await Promise.all([
    getIfKept(`v1/datasets/${certificate.dataset.id}`),
    knownFit ?? (certificate.fit && getIfKept(`v1/fits/${certificate.fit}`)),
  ]);
  return {
    certificate,
    report,
    monitor,
    dataset,
    fit,
    time: timeOf(report),
    clock: new Clock(timeOf(report)),
  };
}

/** A link to a part of the page would replace the page's own address. */
function jump(id, text) {
  function onclick() {
    const heading = document.querySelector(`#${id} h2`);
    focusOn(heading);
    heading.scrollIntoView();
  }

  return make("button", { class: "link", onclick }, text);
}

export function findings(records) {
  const { certificate, fit } = records;
  const [overview, evidence, theory] = [make("div"), make("div"), folded("Dependence and theory, for validators")];
  const forecast = fit && forecastSection(records);
  const path = `v1/certificates/${certificate.id}`;
  const takesRows = Boolean(fit) || !certificate.fit;
  let shownMonitor = JSON.stringify(records.monitor);

  function show(report, monitor) {
    const parts = (selector) => [...report.querySelectorAll(selector)];
    fill(
      overview,
      renewedBy(certificate, monitor),
      renewalOffer(certificate, monitor),
      overviewOf(report),
      parts(".leaderboard"),
    );
    fill(evidence, parts(".on-page:not(.theory)"));
    fill(theory, theory.firstChild, parts(".theory")).hidden = theory.children.length < 2;
  }

  async function refreshIfChanged() {
    const monitor = await get(`${path}/monitor`);
    if (JSON.stringify(monitor) === shownMonitor) return;
    show(await fetchReport(certificate.id), monitor);
    shownMonitor = JSON.stringify(monitor);
    await forecast?.refresh();
  }

  show(records.report, records.monitor);
  const trouble = make(
    "p",
    { class: "notice", role: "status", hidden: true },
    "The service does not answer just now, so the monitor's state may be out of date.",
  );
  every(REFRESH_SECONDS, () =>
    refreshIfChanged().then(
      () => (trouble.hidden = true),
      () => (trouble.hidden = false),
    ),
  );
  return [
    make(
      "div",
      { class: "actions jumps" },
      link(`certificates/${certificate.id}/report`, "Open the full report", { class: "button primary" }),
      [
        fit && jump("forecast", "Forecast"),
        takesRows && changing(jump("observations", "Add rows")),
        jump("downloads", "Downloads"),
        jump("sharing", "Sharing"),
      ],
    ),
    trouble,
    overview,
    forecast,
    evidence,
    theory,
    observations(certificate, takesRows, refreshIfChanged),
    downloads(certificate, fit),
    sharing(certificate.id),
  ];
}
