// Steps and times as people say them: "2 days", and "3 Jan 2024, 18:00" on the series' own wall clock.

import { counted } from "./words.js";

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const DATE_UNITS = { Y: "year", M: "month", W: "week", D: "day" };
const TIME_UNITS = { H: "hour", M: "minute", S: "second" };
const SECONDS = { second: 1, minute: 60, hour: 3600, day: 86400 };

/** An ISO 8601 duration of one unit, as the service writes it, as [size, noun]. */
function unitOf(step) {
  if (step === "P0.5M") return [1, "half-month"];
  if (step === "events") return [1, "event"];
  const [, isTime, size, letter] = /^P(T?)([\d.]+)([A-Z])$/.exec(step ?? "") ?? [];
  if (!letter) return [1, "step"];
  const noun = (isTime ? TIME_UNITS : DATE_UNITS)[letter];
  return noun === "day" && size % 7 === 0 ? [size / 7, "week"] : [Number(size), noun];
}

/** "15 minutes" as a duration. Other text is left for the service to judge. */
export function durationOf(text) {
  const [, size = 1, noun] = /^(\d+)?\s*([a-z-]+?)s?$/i.exec(text.trim()) ?? [];
  const letterIn = (units) => Object.keys(units).find((letter) => units[letter] === noun?.toLowerCase());
  if (noun === "half-month") return "P0.5M";
  if (letterIn(TIME_UNITS)) return `PT${size}${letterIn(TIME_UNITS)}`;
  return letterIn(DATE_UNITS) ? `P${size}${letterIn(DATE_UNITS)}` : text;
}

export class Clock {
  /** From a data set's `time`, as far as it is known. */
  constructor(time) {
    const { step, timezone, weekdays, hours, business_days: isOfWeekdays } = time ?? {};
    [this.size, this.noun] = unitOf(step);
    this.step = step;
    this.zone = timezone ?? "UTC";
    this.hasCalendar = this.noun !== "step";
    this.isOfEvents = this.noun === "event";
    this.hasHours = Object.values(TIME_UNITS).includes(this.noun);
    this.isWorking = Boolean(weekdays || hours || isOfWeekdays) && this.noun in SECONDS;
    this.column = time?.column ?? "row";
    // Not every browser takes a fixed offset for a zone.
    const [, sign, offsetHours, offsetMinutes] = /^([-+])(\d\d):(\d\d)$/.exec(this.zone) ?? [];
    this.offset = sign ? Number(`${sign}60000`) * (60 * offsetHours + Number(offsetMinutes)) : 0;
    const parts = {
      year: "numeric",
      month: "numeric",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
    };
    this.format = new Intl.DateTimeFormat("en", { ...parts, hourCycle: "h23", timeZone: sign ? "UTC" : this.zone });
  }

  /** A number of steps as [count, noun], in hours or days where it makes whole ones. */
  lengthOf(steps) {
    let [count, noun] = [Number((steps * this.size).toPrecision(12)), this.noun];
    if (this.isWorking) return [count, `working ${noun}`];
    if (noun === "minute" && count % 60 === 0) [count, noun] = [count / 60, "hour"];
    if (noun === "hour" && count % 24 === 0 && count > 24) [count, noun] = [count / 24, "day"];
    return [count, noun];
  }

  span(steps) {
    return counted(...this.lengthOf(steps));
  }

  /** A span as it follows "each" or "every": "day", or "2 days". */
  each(steps) {
    const [count, noun] = this.lengthOf(steps);
    return count === 1 ? noun : counted(count, noun);
  }

  /** What a number of steps counts. */
  get stepsName() {
    return this.size === 1 ? `${this.isWorking ? "working " : ""}${this.noun}s` : `steps of ${this.span(1)}`;
  }

  /** The steps in its shortest cycle, to suggest as a lag or the length of a forecast. */
  get season() {
    if (this.isWorking) return this.noun === "day" ? 5 : 1;
    const cycle = this.hasHours ? SECONDS.day / SECONDS[this.noun] : { day: 7, month: 12, "half-month": 24 }[this.noun];
    return Number.isInteger(cycle / this.size) ? cycle / this.size : 1;
  }

  wall(time) {
    const listed = this.format.formatToParts(new Date(time).getTime() + this.offset);
    const parts = Object.fromEntries(listed.map(({ type, value }) => [type, value]));
    return { ...parts, month: MONTHS[parts.month - 1] };
  }

  when(time) {
    if (typeof time === "number") return `${this.column} ${time}`;
    const { year, month, day, hour, minute, second } = this.wall(time);
    if (this.noun === "year") return year;
    if (this.noun === "month") return `${month} ${year}`;
    if (this.isOfEvents || (!this.hasHours && hour + minute + second === "000000")) return `${day} ${month} ${year}`;
    const zone = this.hasCalendar ? "" : ` ${this.zone}`;
    return `${day} ${month} ${year}, ${hour}:${minute}${second === "00" ? "" : `:${second}`}${zone}`;
  }

  period(start, end) {
    return `${this.when(start)} to ${this.when(end)}${this.hasHours ? ` (${this.zone})` : ""}`;
  }
}

const HERE = new Clock({ timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });

/** When something was done, on the reader's own clock. */
export function moment(time) {
  const { year, month, day, hour, minute } = HERE.wall(time);
  return `${day} ${month} ${year}, ${hour}:${minute}`;
}

export const placeOf = (time) => (typeof time === "number" ? time : Date.parse(time));
