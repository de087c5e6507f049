// Step 3: the form, as a request for a fit or for a certificate of the user's own predictions.

import { curl } from "./api.js";
import { find } from "./elements.js";

const fields = find("#ask").elements;
let datasetId;

export function offerColumns({ id, columns }) {
  const names = columns.filter((column) => column.type !== "time").map((column) => column.name);
  datasetId = id;
  fields.target.replaceChildren(new Option("Choose a column", ""), ...names.map((name) => new Option(name, name)));
  fields.prediction.replaceChildren(
    new Option("Fit a network", ""),
    ...names.map((name) => new Option(`${name} (my predictions)`, name)),
  );
  find("#ask").hidden = false;
  showQuestionCommand();
}

function furtherFields() {
  try {
    const further = JSON.parse(fields.more.value.trim() || "{}");
    if (further?.constructor === Object) return further;
  } catch (error) {
    throw new Error(`The further fields are not valid JSON: ${error.message}`);
  }
  throw new Error('The further fields must be a JSON object, such as {"holdout": 0.3}.');
}

export function request() {
  const prediction = fields.prediction.value;
  const steps = Number(fields.steps.value);
  const spec = {
    dataset: datasetId,
    target: fields.target.value,
    horizon: Number(fields.horizon.value),
    ...(prediction ? { prediction } : { inputs: "auto", effort: fields.effort.value }),
    // A column of predictions holds its paths back to back.
    ...(steps > 1 && { steps, ...(prediction && { every: steps }) }),
    ...(fields.level.value && { interval: { level: Number(fields.level.value) } }),
    ...furtherFields(),
  };
  return { isFit: !prediction, path: prediction ? "v1/certificates" : "v1/fits", body: JSON.stringify(spec) };
}

export function showQuestionCommand() {
  fields.effort.disabled = Boolean(fields.prediction.value);
  find("#own-model").hidden = !fields.prediction.value;
  try {
    const { path, body } = request();
    Object.assign(find("#ask-curl"), { textContent: curl(path, "-d", body), hidden: !fields.target.value });
  } catch {
    // The JSON is half typed. Submitting it says what is wrong.
    find("#ask-curl").hidden = true;
  }
}
