// What a fit may read, and how hard it tries.

import { Refusal } from "../api.js";
import { make, named } from "../elements.js";
import { checkField, checkList, choiceField, grid, group, showIf, textField, valueOf } from "../fields.js";

const EFFORTS = [
  ["quick", "Quick"],
  ["standard", "Standard"],
  ["thorough", "Thorough"],
];
const CALENDAR = [
  ["hour", "Hour of the day"],
  ["weekday", "Weekday"],
  ["month", "Month"],
  ["day_of_year", "Day of the year"],
];

export function inputsPart({ dataset, clock, target }) {
  const names = dataset.columns
    .filter(({ name, type }) => type !== "time" && !dataset.series?.by.includes(name))
    .map(({ name }) => name);
  const choice = choiceField(
    "Inputs",
    "inputs",
    [
      ["auto", "Choose them for me"],
      ["", "I choose the columns"],
    ],
    "Automatic ones come from its own past, its seasons and the other columns.",
    { chosen: "auto" },
  );
  const holidays = textField("Public holidays of", "holidays", "A country or region, such as US, DE or AU-VIC.");
  const effort = choiceField("Effort", "effort", EFFORTS, "More takes longer, and may find a better model.", {
    chosen: "standard",
  });
  const knownAhead = checkList(
    "Known ahead",
    "known_ahead",
    names.map((name) => [name, name]),
    "Columns whose future values you know, such as prices or promotions.",
  );
  const noneAhead = checkField(
    "None of them is known ahead",
    "none ahead",
    "Then any future values in the file are left unused.",
  );
  knownAhead.append(noneAhead);
  const lags = names.map((name) => textField(named(name), `lags of ${name}`, "", { pattern: "[0-9, ]*" }));
  const calendar = checkList("From the calendar", "calendar", CALENDAR, "");
  const lagsHint = `For each column to read, list how many ${clock.stepsName} back, such as 1, 2, 7. Leave the others empty. 0 is for a column that is known ahead.`;
  const chosen = group("Columns to read", make("small", {}, lagsHint), grid(lags), clock.hasCalendar && calendar);

  function adapt() {
    showIf(!valueOf(choice), chosen);
    showIf(clock.hasCalendar, holidays);
    showIf(names.length > 1, knownAhead);
    for (const box of knownAhead.boxes) showIf(box.control.value !== target()?.name, box);
    showIf(!knownAhead.checked().length, noneAhead);
  }

  function chosenLags() {
    const listed = names
      .map((name, place) => [name, valueOf(lags[place])?.match(/\d+/g)?.map(Number)])
      .filter(([, found]) => found);
    if (!listed.length)
      throw new Refusal("Say how far back to read at least one column, or let the inputs be chosen for you.", 422, [
        "inputs",
      ]);
    return Object.fromEntries(listed);
  }

  const unlessEmpty = (list) => (list.length ? list : undefined);
  const spec = () => ({
    inputs: valueOf(choice) ?? chosenLags(),
    calendar: unlessEmpty(calendar.checked()),
    known_ahead: valueOf(noneAhead) ? [] : unlessEmpty(knownAhead.checked()),
    holidays: valueOf(holidays)?.trim().toUpperCase(),
    effort: valueOf(effort),
  });

  return { nodes: group("The model", grid(choice, holidays, effort), chosen, knownAhead), adapt, spec };
}
