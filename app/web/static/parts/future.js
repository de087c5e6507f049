// The future values of the columns that a forecast reads ahead.

import { form } from "../actions.js";
import { make, named, quiet, scrolling, table } from "../elements.js";

/** `given` has the rows that were last used, if any. */
export function futureForm({ fit, dataset, certificate, clock }, forecast, given, use) {
  const timeColumns = (dataset?.time?.column ?? certificate.dataset.upload.time ?? "time").split(",");
  // A time that the file spreads over several columns must be typed as the file has it.
  const isTimeTyped = timeColumns.length > 1;
  const columns = [...(isTimeTyped ? timeColumns : []), ...fit.spec.known_ahead];
  const when = (entry) =>
    entry.time === null ? `${clock.span(forecast.horizon + entry.step - 1)} ahead` : clock.when(entry.time);
  const boxes = forecast.path.map((entry, place) =>
    columns.map((column) =>
      make("input", {
        "aria-label": `${column}, ${when(entry)}`,
        value: given?.[place][column],
        required: place === 0,
        autocomplete: "off",
      }),
    ),
  );

  function rows() {
    const values = {};
    return forecast.path.map((entry, place) => {
      boxes[place].forEach((box, at) => (values[columns[at]] = box.value.trim() || values[columns[at]]));
      return { ...(entry.time !== null && { [timeColumns[0]]: entry.time }), ...entry.series, ...values };
    });
  }

  const sheet = table(
    "",
    ["When", ...columns.map(named)],
    forecast.path.map((entry, place) => [when(entry), ...boxes[place]]),
  );
  const parts = [
    make("h3", {}, "What is known ahead"),
    quiet("An empty box repeats the one above it. These values are not kept."),
    scrolling("Future values", sheet),
  ];
  return form({ id: "future", submit: "Forecast with these", waiting: "Forecasting…" }, parts, () => use(rows()));
}
