import { actions } from "../actions.js";
import { get, post, withQuery } from "../api.js";
import { Clock, moment } from "../clock.js";
import { changing, link, make, named, notice, parted, quiet, scrolling, section, table } from "../elements.js";
import { fieldsNamed } from "../labels.js";
import { deletion } from "../parts/deletion.js";
import { download } from "../parts/downloads.js";
import { listing } from "../parts/listing.js";
import { preview } from "../parts/preview.js";
import { optionsGiven } from "../parts/reading.js";
import { rowsForm } from "../parts/rows.js";
import { go } from "../visit.js";
import { counted, number, shortId, whole } from "../words.js";

const TYPES = { time: "time", number: "numbers", boolean: "yes or no", category: "labels" };
const LABELS_SHOWN = 5;

function valuesOf({ labels, distinct, min, max }) {
  if (labels)
    return named(
      labels.slice(0, LABELS_SHOWN).join(", ") +
        (distinct > LABELS_SHOWN ? ` and ${whole(distinct - LABELS_SHOWN)} more` : ""),
    );
  return min === undefined ? "" : `${number(min, 7)} to ${number(max, 7)}`;
}

function factsOf({ rows, series, cutoffs, time }, clock) {
  const fact = (name, lead, ...rest) =>
    make("div", { class: "plain" }, make("dt", {}, name), make("dd", {}, make("b", {}, lead), rest));
  const many = series ? [`${whole(series.count)} series, told apart by `, named(series.by.join(", "))] : "One series";
  const size = fact(
    "Size",
    counted(rows, "row"),
    many,
    cutoffs && `, from ${counted(cutoffs, "cutoff")} of a cross-validation`,
  );
  if (!time)
    return make(
      "dl",
      { class: "facts" },
      size,
      fact("Time", "No time column", "The rows are taken in the file's order."),
    );
  const open = [time.weekdays?.replaceAll(",", ", "), time.hours].filter(Boolean).map((part) => `, ${part}`);
  return make(
    "dl",
    { class: "facts" },
    size,
    fact("Period", clock.period(time.start, time.end), "By the column ", named(time.column)),
    fact(
      "Rhythm",
      clock.isOfEvents ? "Events" : `One row every ${clock.each(1)}`,
      clock.isOfEvents ? "At irregular times" : time.gaps ? counted(time.gaps, "gap") : "No gaps",
      open,
    ),
  );
}

function understood(dataset, clock) {
  const given = optionsGiven(dataset.upload);
  const rows = dataset.columns.map((column) => [
    named(column.name),
    TYPES[column.type],
    whole(column.missing),
    valuesOf(column),
  ]);
  return section(
    "understood",
    "What was understood",
    factsOf(dataset, clock),
    dataset.warnings.map((text) => notice(fieldsNamed(text))),
    given.length > 0 && quiet("Read as you asked. ", named(given.join("; ")), "."),
    scrolling("The columns", table("", ["Column", "Holds", "Missing", "Values"], rows)),
    quiet("If any of this is wrong, ", link("", "upload the file again"), " and say how to read it."),
  );
}

function addingRows({ id }) {
  async function add(rows, options, { once }) {
    go(`datasets/${(await post(withQuery(`v1/datasets/${id}/rows`, options), rows, once)).id}`);
  }

  const effect =
    "Later or corrected rows make a new data set, and this one stays as it is. To use them, refit on the new one from a fit's page.";
  return section(
    "adding",
    "Add rows",
    make("p", {}, effect),
    rowsForm({ id: "add-rows", submit: "Add the rows" }, add),
  );
}

export async function datasetView(id) {
  const dataset = await get(`v1/datasets/${id}`);
  const clock = new Clock(dataset.time);
  const parent = dataset.parent && ["adds rows to ", link(`datasets/${dataset.parent}`, "an earlier one")];
  return [
    make("h1", {}, named(dataset.name ?? "A data set with no name")),
    make("p", { class: "byline" }, parted([`Data set ${shortId(id)}`, moment(dataset.created_at), parent])),
    actions(
      link(`datasets/${id}/forecast`, "Forecast it", { class: "button primary changes" }),
      link(`datasets/${id}/certify`, "Certify my own predictions", { class: "button primary changes" }),
      download("Table (Parquet)", `${id}.parquet`, () => `v1/datasets/${id}/table`),
    ),
    make("section", { id: "preview", "aria-label": "A plot" }, await preview(dataset, clock)),
    understood(dataset, clock),
    section("fits", "Its fits", listing("fits", { dataset: id }, 5)),
    section("certificates", "Its certificates", listing("certificates", { dataset: id }, 5)),
    changing(addingRows(dataset)),
    deletion(
      "datasets",
      id,
      "data set",
      "Its file goes. Its fits and certificates stay. Its rows are kept, out of reach, for as long as one of those fits or a data set that adds to it is left.",
    ),
  ];
}
