// A fit's forecast: a fan chart after the latest outcomes, and the same as a table and a file.

import { actions } from "../actions.js";
import { get, post, withQuery } from "../api.js";
import { chart } from "../chart.js";
import { placeOf } from "../clock.js";
import { focusOn, folded, named, notice, quiet, scrolling, section, table } from "../elements.js";
import { asChoices, choiceField, grid, valueOf } from "../fields.js";
import { plain } from "../prose.js";
import { percentage, toDecimals } from "../words.js";
import { download } from "./downloads.js";
import { futureForm } from "./future.js";
import { livePart } from "./live.js";
import { MOST_OFFERED, picksOf, seriesPicker } from "./series-picker.js";

const [LEAST_PAST, MOST_PAST] = [30, 150];
const MOST_UNFOLDED = 14;
const MOST_DECIMALS = 12;

const valueIn = (entry, target) =>
  entry.value !== null && typeof entry.value === "object" ? entry.value[target] : entry.value;

/** With no time column, rows are numbered. */
const timeOf = (entry, forecast) => entry.time ?? forecast.data_through + forecast.horizon + entry.step - 1;

/** From the data set, if it is kept, and from what the monitor has been sent since. */
async function pastOf({ fit, dataset }, forecast, target) {
  const count = Math.min(Math.max(3 * forecast.path.length, LEAST_PAST), MOST_PAST);
  const [series, origin] = [picksOf(forecast.series), placeOf(forecast.data_through)];
  const step =
    (placeOf(timeOf(forecast.path.at(-1), forecast)) - origin) / (forecast.horizon + forecast.path.length - 1);
  const first = origin - count * step;
  const from =
    typeof forecast.data_through === "string" ? new Date(first).toISOString() : Math.max(Math.floor(first), 0);
  const [stored, observed] = await Promise.all([
    // A series that began after the upload is not in it.
    dataset &&
      get(`v1/datasets/${dataset.id}/values`, { column: target, series, last: count, points: 5000 }).catch((error) =>
        error.status === 422 ? null : Promise.reject(error),
      ),
    get(`v1/certificates/${fit.certificate}/observations`, { from, series, limit: 10_000 }),
  ]);
  // The time comes first, after the names of the series.
  const timeIn = (row) => row[dataset?.time?.column] ?? Object.values(row)[series.length];
  const known = new Map([
    ...(stored?.points ?? []).map(({ time, mean }) => [time, mean]),
    ...observed.items.map((row) => [timeIn(row), row[target]]),
  ]);
  return [...known]
    .filter(([time]) => placeOf(time) >= first && placeOf(time) <= origin)
    .sort(([one], [other]) => placeOf(one) - placeOf(other));
}

function fanOf(forecast, target, past, clock) {
  const along = (values) => forecast.path.map((entry) => [timeOf(entry, forecast), ...values(entry)]);
  return chart(target, clock, [
    forecast.level && {
      label: `${percentage(forecast.level)} interval`,
      shape: "band",
      tone: "main",
      points: along(({ lower, upper }) => [lower, upper]),
    },
    { label: "outcome", shape: "line", tone: "plain", points: past },
    { label: "forecast", shape: "line", tone: "main", points: along((entry) => [valueIn(entry, target)]) },
  ]);
}

/** Three digits of its interval's width, or with none, four of its value. */
function decimalsOf(entry, target) {
  const size = entry.upper - entry.lower || Math.abs(valueIn(entry, target)) / 10 || 1;
  return Math.min(Math.max(2 - Math.floor(Math.log10(size)), 0), MOST_DECIMALS);
}

function tableOf(forecast, target, clock) {
  const path = forecast.path.filter((entry) => entry.value !== null);
  const isOfClasses = Boolean(path[0].probabilities);
  const more = isOfClasses
    ? ["Its chance, not certified"]
    : forecast.level
      ? [`${percentage(forecast.level)} interval`]
      : [];
  const shown = (value, rounding) => toDecimals(value, decimalsOf(path[0], target), rounding);

  function cells(entry) {
    if (isOfClasses) return [named(String(entry.value)), percentage(Math.max(...Object.values(entry.probabilities)))];
    const ends =
      entry.lower === null ? "" : forecast.level && `${shown(entry.lower, "floor")} to ${shown(entry.upper, "ceil")}`;
    return [shown(valueIn(entry, target)), ...more.map(() => ends)];
  }

  const listed = table(
    "numbers",
    ["When", "Forecast", ...more],
    path.map((entry) => [clock.when(timeOf(entry, forecast)), ...cells(entry)]),
  );
  return path.length <= MOST_UNFOLDED ? listed : folded("As a table", scrolling("The forecast", listed));
}

/** `records` has the fit, its certificate, its data set if that is kept, and the clock. */
export function forecastSection(records) {
  const { fit, certificate, clock } = records;
  const path = `v1/fits/${fit.id}/forecast`;
  const targets = [fit.spec.target].flat();
  const target = choiceField("Column", "target", asChoices(targets));
  const many = certificate.series;
  const picker =
    many &&
    seriesPicker(
      many.slice(0, MOST_OFFERED).map(({ series }) => series),
      many.length,
      "Those with the largest errors come first.",
    );
  const picks = () => ({ series: picksOf(picker?.series()) });
  let future;

  async function useFuture(rows) {
    // A refusal belongs beside the form, with what was typed still in it.
    await post(withQuery(path, picks()), { rows });
    future = rows;
    await shown.refresh();
    focusOn(shown);
  }

  const shown = livePart(async () => {
    const forecast = await (future ? post(withQuery(path, picks()), { rows: future }) : get(path, picks()));
    const [given, lacking] = [
      forecast.path.find((entry) => entry.value !== null),
      forecast.path.find((entry) => entry.reason),
    ];
    const asksFuture = future || lacking?.lacks === "known_ahead";
    return [
      quiet(
        `From the outcomes up to ${clock.when(forecast.data_through)}. The certificate is about the average error of such forecasts, and not about this one.`,
      ),
      lacking &&
        notice(
          lacking.lacks === "known_ahead"
            ? "The forecast needs the future values of the columns that are known ahead. Give them below."
            : plain(lacking.reason, clock),
        ),
      given?.note && notice(plain(given.note, clock)),
      given &&
        !given.probabilities &&
        fanOf(forecast, valueOf(target), await pastOf(records, forecast, valueOf(target)), clock),
      given && tableOf(forecast, valueOf(target), clock),
      asksFuture && futureForm(records, forecast, future, useFuture),
    ];
  });

  function refresh() {
    future = undefined;
    return shown.refresh();
  }

  const controls = grid(targets.length > 1 && target, picker);
  controls.addEventListener("change", refresh);
  const request = () =>
    future
      ? [withQuery(path, { ...picks(), format: "csv" }), { method: "POST", body: { rows: future } }]
      : withQuery(path, { ...picks(), format: "csv" });
  const files = actions(
    download(many ? "This series' forecast (CSV)" : "Forecast (CSV)", `${fit.id}.forecast.csv`, request),
    many && download("Every series' forecast (CSV)", `${fit.id}.forecasts.csv`, () => `${path}?format=csv`),
  );
  return Object.assign(section("forecast", "The forecast", controls, shown, files), { refresh });
}
