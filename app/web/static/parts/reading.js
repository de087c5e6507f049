// How a file is to be read. The options come from the API's own description, so none can be missing here.

import { get } from "../api.js";
import { durationOf, Clock } from "../clock.js";
import { folded, make } from "../elements.js";
import { checkField, choiceField, grid, group, linesField, linesOf, showIf, textField, valueOf } from "../fields.js";
import { fieldsNamed, UPLOAD_LABELS } from "../labels.js";
import { capitalised, spaced } from "../words.js";

// Where the API's own description is for programmers.
const HINTS = {
  name: "By default, the file's.",
  series_by: "Such as store,item. Leave it empty for one series.",
  wide: "",
  missing: "Such as -999.",
  day_first: "For dates such as 01/02/2024.",
  timezone: "Of local times, such as Europe/Berlin.",
  step: "Such as 15 minutes, 1 day or 3 months.",
  duplicates: "",
  absent: "Sales exports often leave out the days with none.",
  origin: "For a cross-validation, in which one time is forecast more than once.",
  series: "Such as station=north.",
};
const CHOICES = {
  day_first: { true: "Day first", false: "Month first" },
  duplicates: {
    refuse: "Refuse the file",
    first: "Keep the first",
    last: "Keep the last",
    mean: "Take their mean",
    sum: "Add them up",
  },
  absent: { gap: "Is unknown", zero: "Counts as 0" },
  decimal: { ".": "Point", ",": "Comma" },
};
const UNFOLDED = ["name", "series_by", "wide"];

const labelOf = (name) => UPLOAD_LABELS[name] ?? capitalised(spaced(name));

let described;

export async function readingOptions() {
  described ??= (await get("openapi.json")).paths["/v1/datasets"].post.parameters.filter((one) => one.in === "query");
  return described;
}

function fieldFor({ name, description = "", schema }) {
  const kind = schema.anyOf?.[0] ?? schema;
  const [label, hint] = [labelOf(name), HINTS[name] ?? fieldsNamed(description)];
  if (name === "wide") return checkField(label, name, hint);
  if (kind.type === "array") return linesField(label, name, `${hint} One on each line.`, { rows: 1 });
  const values = kind.type === "boolean" ? ["true", "false"] : kind.enum;
  if (!values) return textField(label, name, hint);
  const choices = values.map((value) => [value === schema.default ? "" : value, CHOICES[name]?.[value] ?? value]);
  return choiceField(
    label,
    name,
    values.includes(schema.default) ? choices : [["", "As the file shows"], ...choices],
    hint,
  );
}

/** The names in a text file's first line, to suggest. */
async function suggestColumns(file, list) {
  const [line] = (await file.slice(0, 8192).text()).split(/\r?\n/);
  if (/[\0-\x08\ufffd]/.test(line)) return;
  list.append(...line.split(/[,;\t|]/).map((name) => make("option", { value: name.replaceAll('"', "").trim() })));
}

/** Fresh fields for one file. */
export function readingFields(options, file) {
  const fields = Object.fromEntries(options.map((option) => [option.name, fieldFor(option)]));
  const columns = make("datalist", { id: "columns-of-file" });
  for (const name of ["series_by", "time", "origin"]) fields[name].control.setAttribute("list", columns.id);
  suggestColumns(file, columns).catch(() => columns.remove());
  const events = checkField("The rows are events at irregular times", "events", "Such as loans or payments.", {
    "data-also": "step",
  });
  events.control.addEventListener("change", () => showIf(!valueOf(events), fields.step));
  const others = Object.keys(fields).filter((name) => !UNFOLDED.includes(name));

  function parameters() {
    const given = (wrapper) => (wrapper.control.matches("textarea") ? linesOf(wrapper) : valueOf(wrapper));
    const values = Object.fromEntries(Object.entries(fields).map(([name, wrapper]) => [name, given(wrapper)]));
    return {
      ...values,
      name: values.name ?? file.name.replace(/\.\w+$/, "").slice(0, 200),
      step: valueOf(events) ? "events" : values.step && durationOf(values.step),
    };
  }

  const nodes = [
    grid(fields.name),
    group("If it holds many series", grid(fields.series_by, fields.wide)),
    folded("How to read the file", grid(others.map((name) => [fields[name], name === "step" && events]))),
    columns,
  ];
  return { nodes, parameters };
}

/** Those of a data set's options that were given, in words. */
export function optionsGiven({ name: _name, reading: _reading, ...upload }) {
  const isGiven = ([option, value]) =>
    ![null, "", "refuse", "utf-8"].includes(value) && value.length !== 0 && (value || option !== "wide");
  const shown = (option, value) =>
    option === "step" && value.startsWith("P")
      ? new Clock({ step: value }).span(1)
      : (CHOICES[option]?.[value] ?? (value === true ? "yes" : value));
  return Object.entries(upload)
    .filter(isGiven)
    .map(([option, value]) => `${labelOf(option)}: ${shown(option, value)}`);
}
