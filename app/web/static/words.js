// Numbers and the service's messages, as people read them.

const MINUS = "−";

/** `rounding` is "ceil" for an upper end and "floor" for a lower one. */
export function number(value, digits, rounding = "halfEven") {
  const options = { maximumSignificantDigits: digits, roundingMode: rounding, signDisplay: "negative" };
  return value.toLocaleString("en", options).replace("-", MINUS);
}

/** For a column of numbers, whose points line up. */
export function toDecimals(value, decimals, rounding = "halfEven") {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", { ...digits, roundingMode: rounding, signDisplay: "negative" }).replace("-", MINUS);
}

export const whole = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** In decimals, since 100 × 0.07 is not 7. */
export function shifted(value, places) {
  const [digits, exponent] = value.toExponential().split("e");
  return Number(`${digits}e${Number(exponent) + places}`);
}

/** Only all is 100%. */
export const percentage = (share) => `${number(shifted(share, 2), 3, share > 0.999 ? "floor" : "halfEven")}%`;

export function bytes(count) {
  const [size, unit] = [
    [1e12, "TB"],
    [1e9, "GB"],
    [1e6, "MB"],
  ].find(([least]) => count >= least) ?? [1e3, "kB"];
  return `${number(count / size, 3)} ${unit}`;
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const spaced = (name) => name.replaceAll("_", " ");

export const targetsOf = (target) => [target].flat().join(", ");

/** Enough of an id to tell two rows apart. */
export const shortId = (id) => id.slice(-6);
