import { moment } from "../clock.js";
import { link, make, named, parted } from "../elements.js";
import { deletion } from "../parts/deletion.js";
import { datasetLink, findings, labelsOf, recordsOf } from "../parts/findings.js";
import { shortId, targetsOf } from "../words.js";

export async function certificateView(id) {
  const records = await recordsOf(id);
  const { certificate, dataset, fit } = records;
  const own = certificate.renews
    ? ["renews ", link(`certificates/${certificate.renews.certificate}`, "an earlier promise")]
    : "your own model";
  const model = fit ? link(`fits/${fit.id}`, "its fit") : certificate.fit ? "its fit is deleted" : own;
  const loss = certificate.renews
    ? "Its report and links go with it. The monitor stays."
    : "Its report, monitor, observations and links go with it.";
  const facts = [
    datasetLink(dataset, certificate.dataset.name),
    model,
    `certificate ${shortId(id)}`,
    moment(certificate.issued_at),
  ];
  return [
    make("h1", {}, "Certificate for ", named(targetsOf(certificate.spec.target))),
    make("p", { class: "byline" }, parted([...facts, ...labelsOf(certificate.spec.labels)])),
    findings(records),
    deletion(
      "certificates",
      id,
      "certificate",
      `${loss}${fit ? " Its fit can then no longer forecast or be refitted." : ""}`,
    ),
  ];
}
