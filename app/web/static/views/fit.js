import { actions } from "../actions.js";
import { get, getIfKept } from "../api.js";
import { moment } from "../clock.js";
import { changing, link, make, named, notice, parted } from "../elements.js";
import { fieldsNamed } from "../labels.js";
import { deletion } from "../parts/deletion.js";
import { download } from "../parts/downloads.js";
import { datasetLink, findings, labelsOf, recordsOf } from "../parts/findings.js";
import { progressOf } from "../parts/progress.js";
import { refitSection, switchNotice } from "../parts/refit.js";
import { shortId, targetsOf } from "../words.js";

function headOf(fit, title, source) {
  const certificate = fit.certificate && link(`certificates/${fit.certificate}`, "its certificate");
  const facts = [
    source,
    `${fit.parent ? "refit" : "fit"} ${shortId(fit.id)}`,
    moment(fit.created_at),
    certificate,
    ...labelsOf(fit.spec.labels),
  ];
  return [
    make("h1", {}, `${title} `, named(targetsOf(fit.spec.target))),
    make("p", { class: "byline" }, parted(facts)),
  ];
}

async function unfinishedView(fit) {
  const dataset = await getIfKept(`v1/datasets/${fit.spec.dataset}`);
  const warnings = fit.warnings.map((text) => notice(fieldsNamed(text)));
  if (!fit.done) return [headOf(fit, "Fitting a model of", datasetLink(dataset)), progressOf(fit), warnings];
  return [
    headOf(fit, fit.error ? "Failed: the fit of" : "Cancelled: the fit of", datasetLink(dataset)),
    fit.error && make("p", { class: "notice bad", role: "alert" }, fieldsNamed(fit.error)),
    warnings,
    dataset && make("p", {}, link(`datasets/${dataset.id}/forecast`, "Ask for another forecast of this data set")),
    deletion("fits", fit.id, "fit", "It made no model and no certificate."),
  ];
}

async function uncertifiedView(fit) {
  return [
    headOf(fit, "The fit of", datasetLink(await getIfKept(`v1/datasets/${fit.spec.dataset}`))),
    notice("Its certificate was deleted, so it can no longer forecast. Only its weights and scores are left."),
    actions(download("Weights (safetensors)", `${fit.id}.safetensors`, () => `v1/fits/${fit.id}/draws`)),
    deletion("fits", fit.id, "fit", "Its weights and scores go."),
  ];
}

export async function fitView(id) {
  const fit = await get(`v1/fits/${id}`);
  if (fit.state !== "succeeded") return unfinishedView(fit);
  if (!fit.certificate) return uncertifiedView(fit);
  const records = await recordsOf(fit.certificate, fit);
  return [
    headOf(fit, "Forecast of", datasetLink(records.dataset, records.certificate.dataset.name)),
    fit.switch && switchNotice(fit),
    fit.warnings
      .filter((text) => !records.certificate.warnings.includes(text))
      .map((text) => notice(fieldsNamed(text))),
    findings(records),
    changing(refitSection(fit)),
    deletion(
      "fits",
      fit.id,
      "fit",
      "Its model and forecasts go, and its monitor takes no more rows. Its certificate stays.",
    ),
  ];
}
