// A refusal in the words of the form that met it: the boxes' labels in place of the API's fields, and a way to each.

import { make, reveal } from "./elements.js";
import { fieldsNamed, UPLOAD_LABELS } from "./labels.js";

const MOST_SHORTCUTS = 4;

/**
 * Finds the control of a field, or of a path such as requirements.1.metric.cap, whose last known part counts.
 * While a field's own box is hidden, the control that would show it stands in, by its `data-also`.
 */
function controlIn(form, path) {
  const parts = path.split(".");
  const item = form?.querySelectorAll(`.item[data-of="${CSS.escape(parts[0])}"]`)[parts[1]];
  const inScope = (control) => item || !control.closest(".item");
  const having = (test) => (name) => [
    ...((item || form)?.querySelectorAll(`[${test}"${CSS.escape(name)}"]:enabled`) ?? []),
  ];
  const found = [...parts.reverse().flatMap(having("name=")), ...parts.flatMap(having("data-also~="))];
  return found.find(inScope) ?? found[0] ?? item?.querySelector("select:enabled, input:enabled") ?? undefined;
}

function labelOf(control) {
  const list = control.matches("fieldset") ? control : control.closest(".choices-of")?.closest("fieldset");
  const label = list ? list.firstChild : control.labels[0];
  return [control.closest(".item")?.firstChild.textContent, label.textContent].filter(Boolean).join(": ");
}

function shortcutTo(control) {
  const isGroup = control.matches("fieldset");
  if (!isGroup) control.setAttribute("aria-invalid", "true");
  reveal(control);
  const onclick = () =>
    (isGroup ? control.querySelector(":is(input:not([type=hidden]), select, button):enabled") : control).focus();
  return make("button", { type: "button", class: "link", onclick }, `Go to “${labelOf(control)}”`);
}

/** Gives the message, and a button for each control that would settle it, by `error.fields` and `error.controls`. */
export function explained(error, form) {
  const fields = error.fields ?? [];
  function labelOfNamed(name) {
    // A message may give only the last part of a field's path.
    const control = controlIn(form, fields.find((path) => path.split(".").at(-1) === name) ?? name);
    const isNamed = control && (control.name === name || fields.includes(name));
    return isNamed && !control.dataset.also?.split(" ").includes(name) ? labelOf(control) : null;
  }
  const boxless = fields.filter((field) => !controlIn(form, field));
  const further = controlIn(form, "further");
  const isOfUpload = further && boxless.some((field) => field in UPLOAD_LABELS);
  // A field of a spec that has no box can only be given among the further fields.
  const isFurther = further && !isOfUpload && boxless.length > 0;
  const controls = new Set(
    [...(error.controls ?? []), ...fields.map((field) => controlIn(form, field)), isFurther && further].filter(Boolean),
  );
  return [
    fieldsNamed(error.message, labelOfNamed),
    isOfUpload && [" That is in the form for ", make("a", { href: "#/" }, "uploading the file"), "."],
    [...controls].slice(0, MOST_SHORTCUTS).map(shortcutTo),
  ];
}
