// The plot of a data set.

import { get } from "../api.js";
import { quiet } from "../elements.js";
import { asChoices, choiceField, grid, valueOf } from "../fields.js";
import { livePart } from "./live.js";
import { plot } from "./plot.js";
import { MOST_OFFERED, picksOf, seriesPicker } from "./series-picker.js";

const LATEST_ROWS = 150;
const POINTS = 200;

function plotOf({ column, steps_per_point: steps, points }, clock) {
  if (!points.length) return quiet("This column has no values here.");
  return plot(column, clock, [
    steps > 1 && { label: "least to greatest", band: points.map(({ time, low, high }) => [time, low, high]) },
    {
      label: steps > 1 ? `mean of each ${clock.each(steps)}` : "value",
      points: points.map(({ time, mean }) => [time, mean]),
    },
  ]);
}

export async function preview(dataset, clock) {
  const columns = dataset.columns.filter(({ type }) => type === "number" || type === "boolean");
  if (!columns.length) return quiet("There is no column of numbers to plot.");
  const first = columns.find(({ type, min, max }) => type === "number" && min < max) ?? columns[0];
  const column = choiceField("Column", "column", asChoices(columns.map(({ name }) => name)), "", {
    chosen: first.name,
  });
  const last = choiceField("Show", "last", [
    ["", "The whole period"],
    [LATEST_ROWS, `The latest ${LATEST_ROWS} rows`],
  ]);
  const listed = dataset.series && (await get(`v1/datasets/${dataset.id}/series`, { limit: MOST_OFFERED })).items;
  const picker =
    listed &&
    seriesPicker(
      listed.map(({ series }) => series),
      dataset.series.count,
    );

  const shown = livePart(async () => {
    const asked = { column: valueOf(column), last: valueOf(last), series: picksOf(picker?.series()), points: POINTS };
    return plotOf(await get(`v1/datasets/${dataset.id}/values`, asked), clock);
  });
  const controls = grid(column, picker, dataset.rows > POINTS && last);
  controls.addEventListener("change", shown.replace);
  return [controls, shown];
}
