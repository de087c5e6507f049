// The future values of the columns that a forecast reads ahead: typed for one series, or in a file for any number.

import { form } from "../actions.js";
import { folded, make, named, quiet, scrolling, table } from "../elements.js";
import { checkField, fileField, valueOf } from "../fields.js";

/** `use` gets the rows, and whether they are meant for every series. */
export function futureForm({ fit, time, clock }, forecast, use) {
  // A time that the file spreads over several columns is sent as one.
  const timeColumn = time && !time.column.includes(",") ? time.column : "time";
  const columns = fit.spec.known_ahead;
  const when = (entry) =>
    entry.time === null ? `${clock.span(forecast.horizon + entry.step - 1)} ahead` : clock.when(entry.time);
  const boxes = forecast.path.map((entry, place) =>
    columns.map((column) =>
      make("input", { "aria-label": `${column}, ${when(entry)}`, required: place === 0, autocomplete: "off" }),
    ),
  );
  const forAll = forecast.series && checkField("Use these values for every series", "for_all");

  function rows() {
    const values = {};
    return forecast.path.map((entry, place) => {
      boxes[place].forEach((box, at) => (values[columns[at]] = box.value.trim() || values[columns[at]]));
      return { ...(entry.time !== null && { [timeColumn]: entry.time }), ...entry.series, ...values };
    });
  }

  const sheet = table(
    "",
    ["When", ...columns.map(named)],
    forecast.path.map((entry, place) => [when(entry), ...boxes[place]]),
  );
  const parts = [
    make("h3", {}, "What is known ahead"),
    quiet("An empty box repeats the one above it. The service does not keep these values."),
    scrolling("Future values", sheet),
    forAll,
  ];
  const draft = `future ${JSON.stringify(forecast.series)}`;
  return form({ id: "future", submit: "Forecast with these", waiting: "Forecasting…", draft }, parts, () =>
    use(rows(), Boolean(forAll && valueOf(forAll))),
  );
}

/** `use` gets the file. */
export function futureFileForm({ fit }, use) {
  const hint = `In the form of the first file, with a row for each coming time of each series, and its ${fit.spec.known_ahead.join(", ")}.`;
  const file = fileField("Future values, as a file", hint, { required: true });
  const sending = form(
    { id: "future-file", submit: "Forecast with this file", waiting: "Forecasting…", isPrimary: false },
    file,
    () => use(valueOf(file)),
  );
  return Object.assign(folded("Give what is known ahead in a file", sending), { control: file.control });
}
