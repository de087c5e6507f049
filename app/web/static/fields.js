// The controls of a form, each with its label and hint.

import { fill, make, named } from "./elements.js";

let fieldCount = 0;

/** The wrapper has the `control`, its `caption` and its `hint`. */
export function field(label, control, hintText = "") {
  const id = (control.id = `field-${++fieldCount}`);
  const [caption, hint] = [make("label", { for: id }, label), make("small", { id: `${id}-hint` }, hintText)];
  control.setAttribute("aria-describedby", hint.id);
  const isCheck = control.type === "checkbox";
  const wrapper = make(
    "div",
    { class: isCheck ? "field check" : "field" },
    isCheck ? [control, caption] : [caption, control],
    hint,
  );
  return Object.assign(wrapper, { control, caption, hint });
}

export const textField = (label, name, hint, attributes = {}) =>
  field(label, make("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }), hint);

export const numberField = (label, name, hint, attributes = {}) =>
  textField(label, name, hint, { type: "number", step: "any", ...attributes });

export const checkField = (label, name, hint, attributes = {}) =>
  field(label, make("input", { type: "checkbox", name, ...attributes }), hint);

export const linesField = (label, name, hint, attributes = {}) =>
  field(label, make("textarea", { name, rows: 2, spellcheck: "false", ...attributes }), hint);

export const fileField = (label, hint, attributes = {}) =>
  field(label, make("input", { type: "file", name: "file", ...attributes }), hint);

/** Each choice is [value, text]. One that was chosen stays so, if it is still there. */
export function offer({ control }, choices, chosen = control.value) {
  if (choices.some(([value]) => value === control.dataset.awaited)) {
    chosen = control.dataset.awaited;
    delete control.dataset.awaited;
  }
  fill(
    control,
    choices.map(([value, text]) => make("option", { value, selected: String(value) === String(chosen) }, text)),
  );
}

export function choiceField(label, name, choices, hint, { chosen, ...attributes } = {}) {
  const wrapper = field(label, make("select", { name, ...attributes }), hint);
  offer(wrapper, choices, chosen);
  return wrapper;
}

export const asChoices = (names) => names.map((name) => [name, name]);

/** A number of steps, with what it comes to in days or hours. */
export function stepsField(label, name, clock, value, hint = "", attributes = {}) {
  const wrapper = numberField(`${label}, in ${clock.stepsName}`, name, hint, {
    value,
    min: 1,
    step: 1,
    required: true,
    ...attributes,
  });
  function explain() {
    const steps = wrapper.control.valueAsNumber;
    const isPlain = !steps || clock.lengthOf(steps)[0] === steps;
    wrapper.hint.textContent = isPlain ? hint : `That is ${clock.span(steps)}. ${hint}`;
  }
  wrapper.control.addEventListener("input", explain);
  explain();
  return wrapper;
}

/** A box for each name. */
export function checkList(legend, name, choices, hint) {
  const boxes = choices.map(([value, text]) => checkField(named(text), name, "", { value }));
  const list = make(
    "fieldset",
    {},
    make("legend", {}, legend),
    make("small", {}, hint),
    make("div", { class: "choices-of" }, boxes),
  );
  const checked = () =>
    boxes.filter(({ control }) => control.checked && !control.matches(":disabled")).map(({ control }) => control.value);
  return Object.assign(list, { boxes, checked });
}

export const grid = (...fields) => make("div", { class: "fields" }, fields);

export const wideGrid = (...fields) => make("div", { class: "fields wide" }, fields);

export const group = (legend, ...children) => make("fieldset", {}, make("legend", {}, legend), children);

/** What is hidden is also off, so that it is neither checked nor sent. */
export function showIf(isShown, ...wrappers) {
  for (const wrapper of wrappers) {
    wrapper.hidden = !isShown;
    (wrapper.control ?? wrapper).disabled = !isShown;
  }
}

/** Undefined where it is empty or off. */
export function valueOf({ control }) {
  if (control.matches(":disabled")) return undefined;
  if (control.type === "checkbox") return control.checked || undefined;
  if (control.type === "file") return control.files[0];
  if (control.value.trim() === "") return undefined;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

export const linesOf = (wrapper) =>
  (valueOf(wrapper) ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
