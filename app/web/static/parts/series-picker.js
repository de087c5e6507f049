// Choosing one of many series.

import { make } from "../elements.js";
import { choiceField, textField } from "../fields.js";
import { whole } from "../words.js";

export const MOST_OFFERED = 1000;

const nameOf = (series) => Object.values(series).join(", ");

/** `listed` has each as {column: value}. Where there are more than those, any name can be typed. */
export function seriesPicker(listed, count, hint = "") {
  const columns = Object.keys(listed[0]);
  const isWhole = listed.length >= count;
  const names = listed.map(nameOf);
  const picker = isWhole
    ? choiceField(
        "Series",
        "series",
        names.map((name, place) => [place, name]),
        hint,
      )
    : textField("Series", "series", `Type the name of any of the ${whole(count)}. ${hint}`, {
        value: names[0],
        list: "series-names",
      });
  if (!isWhole)
    picker.append(
      make(
        "datalist",
        { id: "series-names" },
        names.map((value) => make("option", { value })),
      ),
    );

  picker.series = () => {
    const { value } = picker.control;
    const parts = columns.length > 1 ? value.split(", ") : [value];
    return (
      listed[isWhole ? value : names.indexOf(value)] ??
      Object.fromEntries(columns.map((column, at) => [column, parts[at] ?? ""]))
    );
  };
  return picker;
}

/** As the API's `series` parameter takes it. */
export const picksOf = (series) => Object.entries(series ?? {}).map(([column, value]) => `${column}=${value}`);
