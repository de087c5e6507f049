// The service's messages are written for programmers. Here they are set for people.

import { Clock, UNKNOWN_CLOCK } from "./clock.js";
import { usualLabel } from "./labels.js";
import { number, spaced } from "./words.js";

// The first alternative is a user's text in quotes, which stays as it is.
const RAW = new RegExp(
  [
    /(?<![\w`])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)/,
    /`(?<field>[^`]+)`/,
    /(?<time>\b\d{4}-\d\d-\d\dT[\d:.]+Z)/,
    /(?<duration>\bP(?:[\d.]+[YMWD]|T[\d.]+[HMS])\b)/,
    /(?<exponent>\b\d(?:\.\d+)?e[+-]\d+\b)/,
    /(?<![\d.,])(?<steps>\d[\d,]*) steps?\b/,
    /(?<![\d.,])(?<rows>\d[\d,]*) row(?:s\b|\(s\))/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

// Settings, routes and examples of JSON are of no use to someone who has only the page.
const ASIDES = / \([^()]*ERGOCERT_[^()]*\)| List them at \/v1\/\S+|, such as \{[^{}]*\}/g;

let viewClock = UNKNOWN_CLOCK;

/** Sets the clock of the data that this view is about, on which messages then give their times. */
export const useClock = (clock = UNKNOWN_CLOCK) => (viewClock = clock);

/** The field that some text between backticks is about, as `replace` is in `"replace": true`. */
export const fieldIn = (code) => /^"?([\w.]+)"?(:|$)/.exec(code)?.[1] ?? code;

/** `labelOf` gives what a form calls a field of the API, if it has it. */
export function plain(text, clock = viewClock, labelOf = () => null) {
  const nameOf = (code) => labelOf(fieldIn(code)) ?? usualLabel(fieldIn(code)) ?? spaced(code).replaceAll('"', "");
  return text.replace(ASIDES, "").replace(RAW, (raw, ...rest) => {
    const { field, time, duration, exponent, steps, rows } = rest.at(-1);
    if (field) return `“${nameOf(field)}”`;
    if (time && !Number.isNaN(Date.parse(time))) return clock.when(time);
    if (duration) return new Clock({ step: duration }).span(1);
    if (exponent) return number(Number(exponent), 15);
    if (steps) return clock.span(Number(steps.replaceAll(",", "")));
    if (rows) return `${rows} ${rows === "1" ? "row" : "rows"}`;
    return raw;
  });
}
