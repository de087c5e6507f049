// One answer of the forecast's route, as a fan chart and as tables.

import { folded, named, quiet, scrolling, table } from "../elements.js";
import { percentage, toDecimals } from "../words.js";
import { plot } from "./plot.js";

const MOST_UNFOLDED = 14;
const MOST_DECIMALS = 12;

const valueIn = (entry, target) =>
  entry.value !== null && typeof entry.value === "object" ? entry.value[target] : entry.value;

/** With no time column, rows are numbered. */
export const timeOf = (entry, forecast) => entry.time ?? forecast.data_through + forecast.horizon + entry.step - 1;

/** Quantiles take the interval's place, where there are any. */
export function fanOf(forecast, target, past, clock) {
  const along = (values) => forecast.path.map((entry) => [timeOf(entry, forecast), ...values(entry)]);
  const quantiles = along((entry) => [entry.quantiles]).filter(([, all]) => all && !Object.values(all).includes(null));
  const hasBand = forecast.level && !forecast.total && !quantiles.length;
  const traces = [
    hasBand && { label: `${percentage(forecast.level)} interval`, band: along(({ lower, upper }) => [lower, upper]) },
    { label: "outcome", tone: "plain", points: past },
    { label: "forecast", points: along((entry) => [valueIn(entry, target)]) },
  ];
  return plot(target, clock, traces, quantiles);
}

/** It writes three digits of the first interval's width, or with none, four of the first value. */
function writerFor([entry], target) {
  const size = entry.upper - entry.lower || Math.abs(valueIn(entry, target)) / 10 || 1;
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(size)), 0), MOST_DECIMALS);
  return (value, rounding) => (value === null ? "" : toDecimals(value, decimals, rounding));
}

/** Each is [head, the text of an entry's cell]. */
function columnsOf(forecast, path, target) {
  if (path[0].probabilities)
    return [
      ["Forecast", (entry) => named(String(entry.value))],
      ["Its chance, not certified", (entry) => percentage(Math.max(...Object.values(entry.probabilities)))],
    ];
  const shown = writerFor(path, target);
  const ends = ({ lower, upper }) => lower !== null && `${shown(lower, "floor")} to ${shown(upper, "ceil")}`;
  const levels = Object.keys(path[0].quantiles ?? {});
  return [
    ["Forecast", (entry) => shown(valueIn(entry, target))],
    "lower" in path[0] && [`${percentage(forecast.level)} interval`, ends],
    !forecast.total && levels.length > 0 && ["Mean", (entry) => shown(entry.mean)],
    ...levels.map((level) => [`${percentage(Number(level))} quantile`, (entry) => shown(entry.quantiles[level])]),
  ].filter(Boolean);
}

/** `total` is the spec's, where the forecast is of one. */
export function tableOf(forecast, target, clock, total) {
  const path = forecast.path.filter((entry) => entry.value !== null);
  const columns = columnsOf(forecast, path, target);
  function headOf(entry) {
    const when = `${total?.steps ? "up to " : ""}${clock.when(timeOf(entry, forecast))}`;
    return total?.by?.length ? [named(Object.values(entry.series).join(", ")), `, ${when}`] : when;
  }
  const listed = table(
    "numbers",
    ["When", ...columns.map(([head]) => head)],
    path.map((entry) => [headOf(entry), ...columns.map(([, cell]) => cell(entry))]),
  );
  if (path.length > MOST_UNFOLDED && !total) return folded("As a table", scrolling("The forecast's table", listed));
  return columns.length > 2 || total ? scrolling("The forecast's table", listed) : listed;
}

/** The forecast must have been asked for with `explain`. */
export function contributionsOf(forecast, target, clock) {
  const path = forecast.path.filter((entry) => entry.contributions);
  const shown = writerFor(path, target);
  const names = [target, ...Object.keys(path[0].contributions).filter((name) => name !== target)];
  const listed = table(
    "numbers",
    ["When", "Its own past", ...names.slice(1).map(named), "Forecast"],
    path.map((entry) => [
      clock.when(timeOf(entry, forecast)),
      ...names.map((name) => shown(entry.contributions[name])),
      shown(entry.value),
    ]),
  );
  return [
    scrolling("What makes up the forecast", listed),
    quiet("A column's part is what it adds by being other than usual. The parts add up to the forecast."),
  ];
}
