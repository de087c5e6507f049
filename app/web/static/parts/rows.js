// A form that takes later rows, as a file or as pasted text.

import { form } from "../actions.js";
import { Refusal } from "../api.js";
import { folded } from "../elements.js";
import { checkField, fileField, wideGrid, linesField, valueOf } from "../fields.js";

/** `send` gets the rows, the query's options and what `form` gives its work. */
export function rowsForm({ id, submit, mayCorrect }, send) {
  const file = fileField("A file of rows", "In the form of the first file, with its line of names.");
  const pasted = linesField("Or paste rows", "rows", "The line of names, and then a line for each row.", { rows: 3 });
  const replace = mayCorrect && checkField("These correct rows that were sent before", "replace");
  const gap = checkField("They follow a gap of years, and that is no mistake", "allow_gap");

  async function sendRows(attempt) {
    if (Boolean(valueOf(file)) === Boolean(valueOf(pasted)))
      throw new Refusal("Either choose a file or paste rows.", 422, ["file", "rows"]);
    await send(
      valueOf(file) ?? new Blob([valueOf(pasted)]),
      { replace: replace && valueOf(replace), allow_gap: valueOf(gap) },
      attempt,
    );
    // The next rows must not be taken for corrections.
    element.reset();
  }

  const element = form(
    { id, submit, waiting: "Sending the rows…", isPrimary: false },
    [wideGrid(file, pasted), folded("Corrections and gaps", replace, gap)],
    sendRows,
  );
  return element;
}
