// Saving files. A link cannot carry a key, so each is fetched first.

import { action, actions } from "../actions.js";
import { send } from "../api.js";
import { announce, make, quiet, section } from "../elements.js";

const KEPT_MILLISECONDS = 60_000;

/** `options` are those of `send`. */
export async function save(fileName, path, options) {
  const address = URL.createObjectURL(await send(path, { ...options, read: "blob" }));
  make("a", { href: address, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(address), KEPT_MILLISECONDS);
  announce(`Saved ${fileName}.`);
}

/** `path` gives the address as it is at the click. */
export const download = (text, fileName, path) => action(text, () => save(fileName, path()));

export function downloads({ id, series, evidence_sha256: hasEvidence }, fit) {
  const path = `v1/certificates/${id}`;
  function evidenceAs(name) {
    const format = name.toLowerCase();
    return download(`Evidence (${name})`, `${id}.evidence.${format}`, () => `${path}/evidence?format=${format}`);
  }

  return section(
    "downloads",
    "Downloads",
    actions(
      download("Report (HTML)", `${id}.html`, () => `${path}/report`),
      download("Certificate (JSON)", `${id}.json`, () => path),
      download("Signature", `${id}.signature.json`, () => `${path}/signature`),
      download("Public keys", "keys.json", () => "v1/signing-keys"),
      hasEvidence && ["CSV", "Parquet"].map(evidenceAs),
      series && download("Each series' errors (CSV)", `${id}.series.csv`, () => `${path}/series?format=csv`),
      fit && download("Model (ONNX)", `${fit.id}.onnx`, () => `v1/fits/${fit.id}/model.onnx`),
      fit && download("Weights (safetensors)", `${fit.id}.safetensors`, () => `v1/fits/${fit.id}/draws`),
    ),
    hasEvidence && quiet("The evidence lists every prediction that was counted, beside its outcome."),
    quiet(
      "To check a certificate offline: ",
      make("code", {}, `ergocert verify ${id}.json --signature ${id}.signature.json --keys keys.json`, hasEvidence && ` --evidence ${id}.evidence.csv`),
    ),
  );
}
