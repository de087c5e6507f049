// What each list asks for, and how it tells its rows apart.

import { action, actions } from "../actions.js";
import { Clock, moment } from "../clock.js";
import { changing, chip, link, make, named, parted } from "../elements.js";
import { extent, figure, metricNamed } from "../metrics.js";
import { counted, shortId, targetsOf, whole } from "../words.js";
import { ENDED, renewButton } from "./renewal.js";
import { withdrawn } from "./sharing.js";

const VERDICT_TONES = { passed: "good", failed: "bad", undecided: "open" };
const SCOPES = { next_period: "promised for one period", long_run: "in the long run", observed: "on past rows only" };
const FIT_TONES = { queued: "plain", running: "sound", failed: "bad", cancelled: "plain" };
// By the reason for a monitor's state, the worst first.
const STANDINGS = {
  alarm: ["bad", "alarm: limit exceeded"],
  shown_past: ["bad", "limit exceeded"],
  counting: ["open", "undecided: the latest rows are not counted yet"],
  recovering: ["open", "undecided: better lately, but an alarm stands"],
  recent_rows_past: ["open", "undecided: past the limit lately"],
  all_rows_past: ["open", "undecided: past the limit on average"],
  idle_limit: ["open", "undecided: no limit to test"],
  too_few_rows: ["plain", "too soon to tell"],
  shown_within: ["good", "within the limit"],
  no_rows: ["plain", "no rows yet"],
};

const PROMISES = {
  broken: ["bad", "promise broken"],
  at_risk: ["bad", "promise at risk"],
  incomplete: ["open", "promise not checked"],
  held: ["good", "promise held"],
};

const small = (...parts) => make("small", {}, parted(parts));
const stateOf = ({ state }) => (state === "succeeded" ? "its certificate is deleted" : state);
const made = (item) => [moment(item.created_at), small(shortId(item.id))];

/** A flag lifts a monitor above all those that show nothing amiss. */
function rankOf({ reason, alarm, promise, promise_expired: isExpired, stale, rows }) {
  const place = (name) => Object.keys(STANDINGS).indexOf(name);
  const lifts = [
    [promise === "broken", place("shown_past") + 0.5],
    [alarm === "warning", place("all_rows_past")],
    [stale || (isExpired && rows > 0), place("all_rows_past") + 0.5],
    [isExpired, place("idle_limit") + 0.5],
  ];
  return Math.min(place(reason), ...lifts.filter(([applies]) => applies).map(([, rank]) => rank));
}

function flags({ promise, promise_expired: isExpired, renewed_by: renewal, stale }, ...others) {
  const chips = [
    ...others,
    promise in PROMISES && chip(...PROMISES[promise]),
    isExpired && chip("open", promise in PROMISES ? "expired" : "promise expired"),
    renewal && chip("plain", "renewed"),
    stale && chip("open", "stale: rows have stopped"),
  ];
  return make("span", { class: "chips" }, chips);
}

function remedy(monitor) {
  if (!monitor.promise_expired) return null;
  if (!ENDED.includes(monitor.promise)) return small("Send its outcomes, and then renew it.");
  const name = [targetsOf(monitor.target), monitor.dataset_name].filter(Boolean).join(" in ");
  return renewButton(monitor.id, "Renew", { "aria-label": `Renew the promise for ${name}` });
}

function linkCells(share, afterChange) {
  const withdraw = async () => (await withdrawn(share)) && afterChange();
  const attributes = { class: "link danger", "aria-label": `Withdraw the link ${shortId(share.id)}` };
  return [
    subject(`certificates/${share.certificate}`, share, `certificate ${shortId(share.certificate)}`),
    [
      share.expires_at ? `expires ${moment(share.expires_at)}` : "never expires",
      changing(actions(action("Withdraw", withdraw, attributes))),
    ],
    made(share),
  ];
}

function subject(address, item, kind) {
  const labels = Object.entries(item.labels ?? {}).map(([name, value]) => named(`${name}: ${value}`));
  return [
    link(address, [named(targetsOf(item.target)), item.dataset_name && [" in ", named(item.dataset_name)]]),
    small(kind, ...labels),
  ];
}

function finding(item) {
  const { verdict, headline, metric: facts } = item;
  const metric = metricNamed(facts.name);
  const stands = !["withheld", "vacuous"].includes(headline.status);
  const isPromise = headline.claim === "next_period";
  const ground = !isPromise && { conditional: "rests on an estimate", declared: "rests on your word" }[headline.status];
  const name = facts.cap === null || isPromise ? metric.title : `capped ${metric.title}`;
  const bound = stands
    ? [`${name} ${extent(metric, headline)}`, small(SCOPES[headline.claim], ground)]
    : isPromise
      ? "no promise"
      : "no useful bound";
  return [flags(item, verdict && chip(VERDICT_TONES[verdict], verdict)), bound];
}

/** Only where it needs no rounding. The list does not say which limits are bounds, and those are rounded outwards. */
function limitOf(metric, limit) {
  const isShort = Number(limit.toPrecision(3)) === limit;
  return isShort && `limit ${metric.better === "zero" ? "±" : ""}${figure(metric, limit)}`;
}

function monitorCells(monitor) {
  const [tone, words] = STANDINGS[monitor.reason];
  const metric = monitor.metric && metricNamed(monitor.metric.name);
  const isWarned = monitor.alarm === "warning" && PROMISES[monitor.promise]?.[0] !== "bad";
  const measured =
    metric && monitor.rows ? `${metric.title} ${figure(metric, monitor.uncapped ?? monitor.empirical)}` : "";
  return [
    subject(`certificates/${monitor.id}`, monitor, `certificate ${shortId(monitor.id)}`),
    [flags(monitor, chip(tone, words), isWarned && chip("open", "warning")), remedy(monitor)],
    [measured, small(monitor.rows > 0 && counted(monitor.rows, "row"), metric && limitOf(metric, monitor.limit))],
    monitor.posted_at &&
      monitor.data_through !== null && [
        `up to ${new Clock({ timezone: monitor.timezone }).when(monitor.data_through)}`,
        small(`last sent ${moment(monitor.posted_at)}`),
      ],
  ];
}

function datasetCells(dataset) {
  const { id, name, parent, rows, columns, series, step, timezone, start, end } = dataset;
  const clock = new Clock({ step, timezone });
  return [
    [link(`datasets/${id}`, named(name ?? "No name")), small(parent && "with added rows")],
    [counted(rows, "row"), small(counted(columns, "column"), series && `${whole(series)} series`)],
    clock.hasCalendar
      ? [clock.period(start, end), small(clock.isOfEvents ? "events" : `every ${clock.each(1)}`)]
      : "no dates",
    made(dataset),
  ];
}

const NOT_EXCEEDED = { view: "short", state: ["within", "undecided"] };
const NEEDING_ATTENTION = [
  { view: "short", state: "exceeded" },
  { ...NOT_EXCEEDED, alarm: ["raised", "warning"] },
  { ...NOT_EXCEEDED, alarm: "quiet", lapsed: "true" },
];
const MONITORS = {
  path: "v1/monitors",
  heads: ["Model", "Now", "Since the certificate", "Rows"],
  cells: monitorCells,
  rankOf,
};

/** A list is the answers to its `queries`, one after the other. */
export const LISTS = {
  datasets: { path: "v1/datasets", heads: ["Name", "Size", "Period", "Made"], cells: datasetCells },
  fits: {
    path: "v1/fits",
    heads: ["Fit", "Result", "Made"],
    cells: (fit) => [
      subject(`fits/${fit.id}`, fit, [
        fit.parent ? "refit" : "fit",
        fit.steps > 1 && `, ${fit.steps} values at a time`,
      ]),
      fit.headline ? finding(fit) : chip(FIT_TONES[fit.state] ?? "plain", stateOf(fit)),
      made(fit),
    ],
  },
  certificates: {
    path: "v1/certificates",
    heads: ["Certificate", "Result", "Issued"],
    cells: (one) => [
      subject(
        `certificates/${one.id}`,
        one,
        one.renews ? "a renewed promise" : one.fit ? "a fitted model" : "your own model",
      ),
      finding(one),
      made(one),
    ],
  },
  monitors: { ...MONITORS, queries: [...NEEDING_ATTENTION, { ...NOT_EXCEEDED, alarm: "quiet", lapsed: "false" }] },
  links: { path: "v1/shares", queries: [{}], heads: ["Report", "Link", "Made"], cells: linkCells },
  attention: {
    ...MONITORS,
    queries: NEEDING_ATTENTION,
    none: "No promise has expired or broken, and no monitor is stale, past its limit, or giving a warning.",
  },
};
