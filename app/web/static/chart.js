// A plot over time, drawn as the report draws its own: places in percent, so that it fits any width.

import { placeOf } from "./clock.js";
import { draw, make, named } from "./elements.js";
import { number } from "./words.js";

const MULTIPLES = { trillions: 1e12, billions: 1e9, millions: 1e6 };
const MOST_TICKS = 7;
// In characters. report.css has a class for each, which hides a label in a plot that is narrower.
const WIDTHS = [16, 20, 24, 28, 32, 40, 48, 64, 96];
const LABEL_GAP = 1.5;
// A label that is further along ends at its tick, so that it stays on the page.
const RIGHT_EDGE = 93;
// A tick stands where its label changes. The first of these that gives a few is used.
const TIME_LABELS = [
  ({ year }) => year,
  ({ year, month }) => `${month} ${year}`,
  ({ month, day }) => `${day} ${month}`,
  ({ hour }) => `${hour}:00`,
  ({ hour, minute }) => `${hour}:${minute}`,
  ({ hour, minute, second }) => `${hour}:${minute}:${second}`,
];

function linearAxis(title, values, leastStep = 0) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = Math.max(
    most > least ? Math.max(most - least, 1e-9 * Math.abs(most)) / 5 : Math.abs(most) || 1,
    leastStep,
  );
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10, 20].find((factor) => unit * factor >= rough);
  const first = Math.floor(least / step);
  const marks = Array.from(
    { length: Math.max(Math.ceil(most / step) - first, 1) + 1 },
    (_, count) => (first + count) * step,
  );
  const [name, size = 1] = Object.entries(MULTIPLES).find(([, multiple]) => step >= multiple / 10) ?? [];
  const ticks = marks.map((mark) => [mark, number(mark / size, 12)]);
  return { title: name ? `${title} (${name})` : title, low: marks[0], high: marks.at(-1), ticks };
}

function timeAxis(times, clock) {
  const title = clock.period(times[0], times.at(-1));
  if (typeof times[0] === "number") return linearAxis(title, times, 1);
  const walls = times.map((time) => clock.wall(time));
  const changesOf = (label) =>
    walls.flatMap((wall, at) =>
      at && label(wall) !== label(walls[at - 1]) ? [[placeOf(times[at]), label(wall)]] : [],
    );
  const changes = TIME_LABELS.map(changesOf).find((found) => found.length >= Math.min(3, times.length - 1)) ?? [];
  const stride = Math.ceil(changes.length / MOST_TICKS);
  const low = placeOf(times[0]);
  return {
    title,
    low,
    high: Math.max(placeOf(times.at(-1)), low + 1),
    ticks: changes.filter((_, at) => at % stride === 0),
  };
}

const share = (axis, value) => (100 * (value - axis.low)) / (axis.high - axis.low);

/** A null value parts one run of points from the next. */
function runsOf(points) {
  const runs = [[]];
  for (const point of points) {
    if (point[1] === null) runs.push([]);
    else runs.at(-1).push(point);
  }
  return runs.filter((run) => run.length);
}

function pathsOf({ shape, tone, points }, x, y) {
  const at = (time, value) => `${share(x, placeOf(time)).toFixed(2)},${(100 - share(y, value)).toFixed(1)}`;
  return runsOf(points).map((run) => {
    const forth = run.map(([time, value]) => at(time, value));
    const back = shape === "band" ? run.map(([time, , upper]) => at(time, upper)).reverse() : [];
    // A run of one point has no length, and would not show.
    const drawn = run.length > 1 ? shape : shape === "band" ? "whisker" : points.length > 1 ? "dots" : "marks";
    return draw("path", { class: `${drawn} ${tone}`, d: `M${[...forth, ...back].join(" ")}h0` });
  });
}

/** The least width of a plot, in characters, at which none of these labels touches the next. */
function widthFor(labels) {
  const widths = labels.slice(1).map((next, at) => {
    const reach = labels[at].text.length / 2 + next.text.length / (next.anchor === "end" ? 1 : 2);
    return (100 * (reach + LABEL_GAP)) / (next.place - labels[at].place);
  });
  return Math.max(0, ...widths);
}

/** As the plot narrows, every second label that is left gives way. */
function labelsAlong(axis) {
  const every = axis.ticks.map(([value, text]) => {
    const place = share(axis, value);
    return { place, text, anchor: place > RIGHT_EDGE ? "end" : "middle" };
  });
  return every.map(({ place, text, anchor }, count) => {
    const stride = count & -count; // the largest power of two that divides it
    const needs = count && WIDTHS.find((tier) => tier >= widthFor(every.filter((_, at) => at % stride === 0)));
    const look = { class: `needs-${needs}`, x: `${place}%`, y: "100%", dy: "1.4em", "text-anchor": anchor };
    return needs !== undefined && draw("text", look, text);
  });
}

function gridOf(x, y) {
  const across = y.ticks.map(([value, label]) => {
    const at = `${100 - share(y, value)}%`;
    const text = draw("text", { x: -6, y: at, dy: "0.32em", "text-anchor": "end" }, label);
    return [draw("line", { class: "rule", x2: "100%", y1: at, y2: at }), text];
  });
  const down = x.ticks.map(([value]) => {
    const at = `${share(x, value)}%`;
    return draw("line", { class: "rule", x1: at, x2: at, y2: "100%" });
  });
  return [across, down, labelsAlong(x)];
}

/** A trace has a `label`, a `shape`, a `tone` and `points`: [time, value], or for a band [time, lower, upper]. */
export function chart(title, clock, allTraces) {
  const traces = allTraces.filter((trace) => trace?.points.some(([, value]) => value !== null));
  const points = traces.flatMap((trace) => trace.points);
  const times = [...new Set(points.map(([time]) => time))].sort((one, other) => placeOf(one) - placeOf(other));
  const x = timeAxis(times, clock);
  const y = linearAxis(
    title,
    points.flatMap(([, ...values]) => values).filter((value) => value !== null),
  );
  const keys = traces.map(({ label, shape, tone }) =>
    make("span", {}, make("i", { class: `${shape} ${tone}` }), label),
  );
  const description = `${y.title}, ${x.title}: ${traces.map((trace) => trace.label).join(", ")}`;
  const lines = draw(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    traces.map((trace) => pathsOf(trace, x, y)),
  );
  return make(
    "figure",
    { class: "plot" },
    make("figcaption", {}, named(y.title), make("span", { class: "legend" }, keys)),
    make(
      "div",
      { style: `padding-left: ${Math.max(...y.ticks.map(([, label]) => label.length)) + 2}ch` },
      draw("svg", { role: "img", "aria-label": description }, gridOf(x, y), lines),
      make("p", {}, named(x.title)),
    ),
  );
}
