// A fit's forecast: a fan chart after the latest outcomes, and the same as a table and a file.

import { action, actions } from "../actions.js";
import { get, post, Refusal, withQuery } from "../api.js";
import { placeOf } from "../clock.js";
import { focusOn, notice, quiet, section } from "../elements.js";
import { asChoices, checkField, choiceField, grid, showIf, valueOf } from "../fields.js";
import { fieldsNamed } from "../labels.js";
import { save } from "./downloads.js";
import { contributionsOf, fanOf, tableOf, timeOf } from "./forecast-views.js";
import { futureFileForm, futureForm } from "./future.js";
import { livePart } from "./live.js";
import { MOST_OFFERED, picksOf, seriesPicker } from "./series-picker.js";

const [LEAST_PAST, MOST_PAST] = [30, 150];
const MOST_GROUPS = 50;

const keyOf = (series) => JSON.stringify(picksOf(series));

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
  const totals = fit.spec.totals ?? [];
  const summing = choiceField("Show", "total", [
    ["", "Each step"],
    ...totals.map(({ name }) => [name, `The total “${name}”`]),
  ]);
  const total = () => totals.find(({ name }) => name === valueOf(summing));
  const explain = checkField("Explain the forecast", "explain", "Split it among the columns that it reads.");
  const isExplicable =
    targets.length === 1 &&
    Object.keys(fit.diagnostics?.importance ?? {}).length > 0 &&
    "mae" in certificate.scores.holdout.naive;
  const picks = () => ({ series: picksOf(picker?.series()) });
  // A total of several series is not about the chosen one.
  const asked = () => ({ ...(total()?.by ? {} : picks()), total: total()?.name, explain: valueOf(explain) });
  // What is known ahead: a file for all the series, or the rows that were typed for each.
  let futureFile;
  const typed = new Map();

  const futureOf = (series) =>
    futureFile ?? (typed.has(keyOf(series)) ? { rows: typed.get(keyOf(series)) } : undefined);

  const allFuture = () => futureFile ?? (typed.size ? { rows: [...typed.values()].flat() } : undefined);
  const shownFuture = () => (total()?.by ? allFuture() : futureOf(picker?.series()));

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
    const [future, column, sum] = [shownFuture(), valueOf(target), total()];
    const query = { ...asked(), limit: sum?.by && MOST_GROUPS };
    const forecast = await (future ? post(withQuery(path, query), future) : get(path, query));
    const [given, lacking] = [
      forecast.path.find((entry) => entry.value !== null),
      forecast.path.find((entry) => entry.reason),
    ];
    const asksFuture = !sum && (future || lacking?.lacks === "known_ahead");
    const isOnePath = !sum?.steps && forecast.path.every((entry) => keyOf(entry.series) === keyOf(forecast.series));
    const isDrawn = given && !given.probabilities && isOnePath;
    return [
      quiet(
        `From the outcomes up to ${clock.when(forecast.data_through)}. The certificate is about the average error of such forecasts, and not about this one.`,
      ),
      lacking &&
        notice(
          lacking.lacks === "known_ahead"
            ? `The forecast needs the future values of the columns that are known ahead. Give them ${sum ? "in a file, or under “Each step”" : "below"}.`
            : fieldsNamed(lacking.reason),
        ),
      given?.note && notice(fieldsNamed(given.note)),
      isDrawn && (await fanOf(forecast, column, sum ? [] : await pastOf(records, forecast, column), clock)),
      given && tableOf(forecast, column, clock, sum),
      given?.contributions && contributionsOf(forecast, column, clock),
      sum &&
        quiet(
          "A total adds up means, which may differ from the forecasts of its parts.",
          sum.by && forecast.next && ` These are the first ${MOST_GROUPS} groups, and the file has them all.`,
        ),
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

  const saveOne = () => saveAs(`${fit.id}.forecast.csv`, asked(), shownFuture());
  const saveAll = () => saveAs(`${fit.id}.forecasts.csv`, { total: total()?.name }, allFuture());
  const controls = grid(targets.length > 1 && target, totals.length > 0 && summing, picker, isExplicable && explain);
  controls.addEventListener("change", () => {
    if (picker) showIf(!total()?.by, picker);
    showIf(!total(), explain);
    files.firstChild.hidden = Boolean(many && total()?.by);
    shown.replace();
  });
  const files = actions(
    action(many ? "This series' forecast (CSV)" : "Forecast (CSV)", saveOne),
    many && action("Every series' forecast (CSV)", saveAll),
  );
  return Object.assign(section("forecast", "The forecast", controls, shown, fileForm, files), { refresh });
}
