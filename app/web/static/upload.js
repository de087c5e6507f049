// Steps 1 and 2: send a file, and show what was understood.

import { curl, get, post } from "./api.js";
import { find, make, moment, notices, number } from "./elements.js";

const form = find("#upload");
const fields = () => [...find("#reading").querySelectorAll("[name]")];

function fieldFor({ name, description = "", schema }) {
  const kind = schema.anyOf?.[0] ?? schema;
  const choices = kind.type === "boolean" ? ["true", "false"] : kind.enum;
  const isList = kind.type === "array";
  const input = choices
    ? make("select", { name }, ...["", ...choices].map((choice) => new Option(choice)))
    : make(isList ? "textarea" : "input", { name, rows: 1 });
  return make("label", {}, name, input, make("small", {}, description, isList ? " One on each line." : ""));
}

/** They come from the API's own description, so none can be missing here. */
export async function offerReadingOptions() {
  const { parameters } = (await get("openapi.json")).paths["/v1/datasets"].post;
  find("#reading").replaceChildren(...parameters.filter((parameter) => parameter.in === "query").map(fieldFor));
}

function pathFor(file) {
  const query = new URLSearchParams();
  for (const { name, value } of fields()) {
    for (const line of value.split("\n").filter(Boolean)) query.append(name, line);
  }
  if (!query.has("name")) query.set("name", file.name.replace(/\.\w+$/, "").slice(0, 200));
  return `v1/datasets?${query}`;
}

export function showUploadCommand() {
  const [file] = form.elements.file.files;
  find("#upload-curl").hidden = !file;
  if (file) find("#upload-curl").textContent = curl(pathFor(file), "--data-binary", `@./${file.name}`);
}

/** A refusal lists the parameters that would settle it. */
function pointAtOptions(names) {
  for (const field of fields()) {
    const isAsked = names.includes(field.name);
    field.parentElement.classList.toggle("asked", isAsked);
    if (isAsked) field.closest("details").open = true;
  }
}

export async function upload() {
  const [file] = form.elements.file.files;
  try {
    const dataset = await post(pathFor(file), file);
    pointAtOptions([]);
    return dataset;
  } catch (error) {
    pointAtOptions(error.fields ?? []);
    throw error;
  }
}

function valuesOf({ labels, distinct, min, max }) {
  if (labels) return labels.slice(0, 5).join(", ") + (distinct > 5 ? ` and ${number(distinct - 5)} more` : "");
  return min === undefined ? "" : `${number(min)} to ${number(max)}`;
}

export function showDataset({ id, name, rows, series, time, columns, warnings }) {
  const order = time
    ? `from ${moment(`${time.start}`)} to ${moment(`${time.end}`)} by “${time.column}”, in steps of ${time.step}, ` +
      [time.weekdays, time.hours, time.timezone].filter(Boolean).map((part) => `${part}, `).join("") +
      `with ${number(time.gaps)} ${time.gaps === 1 ? "gap" : "gaps"}`
    : "in the file's order, with no time column";
  const many = series ? ` of ${number(series.count)} series, told apart by “${series.by.join(", ")}”` : "";
  find("#extent").textContent = `“${name ?? id}” has ${rows.toLocaleString("en")} rows${many}, ${order}.`;
  find("#data-warnings").replaceChildren(...notices(warnings));
  const cells = (column) => [column.name, column.type, number(column.missing), valuesOf(column)];
  const line = (column) => make("tr", {}, ...cells(column).map((text) => make("td", {}, text)));
  find("#columns").replaceChildren(...columns.map(line));
  find("#understood").hidden = false;
}
