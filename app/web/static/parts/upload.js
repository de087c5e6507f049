// Sending a file.

import { commandOf, form } from "../actions.js";
import { curl, post, withQuery } from "../api.js";
import { fill, make } from "../elements.js";
import { fileField, valueOf } from "../fields.js";
import { go } from "../visit.js";
import { readingFields, readingOptions } from "./reading.js";

export async function uploadForm() {
  const options = await readingOptions();
  const file = fileField("A file with one row for each time", "CSV, Excel, Parquet or JSON, as it was exported.", {
    required: true,
  });
  const place = make("div");
  let reading;
  const path = () => withQuery("v1/datasets", reading.parameters());

  async function upload({ once }) {
    go(`datasets/${(await post(path(), valueOf(file), once)).id}`);
  }

  const element = form({ id: "upload", submit: "Upload", waiting: "Reading the file…" }, [file, place], upload);
  const command = commandOf(element, () => (reading ? curl(path(), "--data-binary", `@./${valueOf(file).name}`) : ""));
  command.hidden = true;

  // Options are about one file, so the next one starts with none.
  file.control.addEventListener("change", () => {
    reading = valueOf(file) && readingFields(options, valueOf(file));
    fill(place, reading?.nodes);
    element.clearOutcome();
    command.hidden = !reading;
  });
  return [element, command];
}
