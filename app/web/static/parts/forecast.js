// A fit's forecast: a fan chart after the latest outcomes, and the same as a table and a file.

import { action, actions } from "../actions.js";
import { get, post, Refusal, withQuery } from "../api.js";
import { placeOf } from "../clock.js";
import { focusOn, folded, named, notice, quiet, scrolling, section, table } from "../elements.js";
import { asChoices, choiceField, grid, valueOf } from "../fields.js";
import { fieldsNamed } from "../labels.js";
import { percentage, toDecimals } from "../words.js";
import { save } from "./downloads.js";
import { futureFileForm, futureForm } from "./future.js";
import { livePart } from "./live.js";
import { plot } from "./plot.js";
import { MOST_OFFERED, picksOf, seriesPicker } from "./series-picker.js";

const [LEAST_PAST, MOST_PAST] = [30, 150];
const MOST_UNFOLDED = 14;
const MOST_DECIMALS = 12;

const valueIn = (entry, target) =>
  entry.value !== null && typeof entry.value === "object" ? entry.value[target] : entry.value;

const keyOf = (series) => JSON.stringify(picksOf(series));

/** With no time column, rows are numbered. */
const timeOf = (entry, forecast) => entry.time ?? forecast.data_through + forecast.horizon + entry.step - 1;

/** From the data set, if it is kept, and from what the monitor has been sent since. */
async function pastOf({ fit, dataset, time }, forecast, target) {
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
  const timeIn = (row) => row[time?.column] ?? Object.values(row)[series.length];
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
  return plot(target, clock, [
    forecast.level && {
      label: `${percentage(forecast.level)} interval`,
      band: along(({ lower, upper }) => [lower, upper]),
    },
    { label: "outcome", tone: "plain", points: past },
    { label: "forecast", points: along((entry) => [valueIn(entry, target)]) },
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
  // What is known ahead: a file for all the series, or the rows that were typed for each.
  let futureFile;
  const typed = new Map();

  const futureOf = (series) =>
    futureFile ?? (typed.has(keyOf(series)) ? { rows: typed.get(keyOf(series)) } : undefined);

  // A refusal belongs beside its form, with what was typed still in it. So each is tried before it is kept.
  async function useRows(rows, isForAll) {
    const own = picker?.series();
    await post(withQuery(path, picks()), { rows });
    futureFile = undefined;
    for (const series of isForAll ? many.map((one) => one.series) : [own])
      typed.set(
        keyOf(series),
        rows.map((row) => ({ ...row, ...series })),
      );
    await shown.refresh();
    focusOn(shown);
  }

  async function useFile(file) {
    await post(withQuery(path, picks()), file);
    futureFile = file;
    await shown.replace();
    focusOn(shown);
  }

  const shown = livePart(async () => {
    const [future, column] = [futureOf(picker?.series()), valueOf(target)];
    const forecast = await (future ? post(withQuery(path, picks()), future) : get(path, picks()));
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
            : fieldsNamed(lacking.reason),
        ),
      given?.note && notice(fieldsNamed(given.note)),
      given && !given.probabilities && (await fanOf(forecast, column, await pastOf(records, forecast, column), clock)),
      given && tableOf(forecast, column, clock),
      asksFuture && futureForm(records, forecast, useRows),
    ];
  });

  /** After new observations, the future starts later. */
  function refresh() {
    futureFile = undefined;
    typed.clear();
    return shown.refresh();
  }

  const readsAhead = fit.spec.known_ahead.length > 0;
  const fileForm = readsAhead && futureFileForm(records, useFile);

  /** With values that are known ahead it is a POST, which refuses a path with holes where a GET would leave them. */
  async function saveAs(fileName, query, future) {
    const options = readsAhead ? { method: "POST", body: future ?? {} } : {};
    await save(fileName, withQuery(path, { ...query, format: "csv" }), options).catch((error) => {
      if (!error.fields?.includes("rows")) throw error;
      const ways = `Type them in above${query.series ? "" : " and tick “Use these values for every series”"}, or give them in a file.`;
      const refusal = new Refusal(
        `Nothing was saved, for want of values that are known ahead. ${ways} ${error.message}`,
        422,
      );
      throw Object.assign(refusal, { controls: [fileForm.control] });
    });
  }

  const saveOne = () => saveAs(`${fit.id}.forecast.csv`, picks(), futureOf(picker?.series()));
  const saveAll = () => saveAs(`${fit.id}.forecasts.csv`, {}, futureFile ?? { rows: [...typed.values()].flat() });
  const controls = grid(targets.length > 1 && target, picker);
  controls.addEventListener("change", shown.replace);
  const files = actions(
    action(many ? "This series' forecast (CSV)" : "Forecast (CSV)", saveOne),
    many && action("Every series' forecast (CSV)", saveAll),
  );
  return Object.assign(section("forecast", "The forecast", controls, shown, fileForm, files), { refresh });
}
