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
  let reading, fileName;
  const path = () => withQuery("v1/datasets", reading.parameters());

  async function upload({ once }) {
    go(`datasets/${(await post(path(), valueOf(file), once)).id}`);
  }

  const element = form({ id: "upload", submit: "Upload", waiting: "Reading the file…" }, [file, place], upload);
  const command = commandOf(element, () =>
    valueOf(file) ? curl(path(), "--data-binary", `@./${valueOf(file).name}`) : "",
  );
  command.hidden = true;

  // Options are about one file, so the next one starts with none. The same file, mended after a refusal, keeps them.
  file.control.addEventListener("change", () => {
    const chosen = valueOf(file);
    if (chosen && chosen.name !== fileName) {
      [reading, fileName] = [readingFields(options, chosen), chosen.name];
      fill(place, reading.nodes);
    }
    element.clearOutcome();
    place.hidden = command.hidden = !chosen;
  });
  return [element, command];
}
