// A refusal in the words of the form that met it: the boxes' labels in place of the API's fields, and a way to each.

import { make, reveal } from "./elements.js";
import { fieldsNamed, UPLOAD_LABELS } from "./labels.js";

const MOST_SHORTCUTS = 4;

/** Finds the control of a field, or of a path such as requirements.1.metric.cap, whose last known part counts. */
function controlIn(form, path) {
  const parts = path.split(".");
  const requirement = parts[0] === "requirements" && form?.querySelectorAll(".requirement")[parts[1]];
  const inScope = (control) => requirement || !control.closest(".requirement");
  const named = (name) => [...((requirement || form)?.querySelectorAll(`[name="${CSS.escape(name)}"]:enabled`) ?? [])];
  const found = parts.reverse().flatMap(named);
  return found.find(inScope) ?? found[0] ?? (requirement ? requirement.querySelector("select") : undefined);
}

function labelOf(control) {
  const label = control.closest(".choices-of") ? control.closest("fieldset").firstChild : control.labels[0];
  const requirement = control.closest(".requirement")?.firstChild.textContent;
  return [requirement, label.textContent].filter(Boolean).join(": ");
}

function shortcutTo(control) {
  control.setAttribute("aria-invalid", "true");
  reveal(control);
  return make(
    "button",
    { type: "button", class: "link", onclick: () => control.focus() },
    `Go to “${labelOf(control)}”`,
  );
}

/** Gives the message, and a button for each control that would settle it, by `error.fields` and `error.controls`. */
export function explained(error, form) {
  const fields = error.fields ?? [];
  function labelOfNamed(name) {
    // A message may give only the last part of a field's path.
    const control = controlIn(form, fields.find((path) => path.split(".").at(-1) === name) ?? name);
    return control && (control.name === name || fields.includes(name)) ? labelOf(control) : null;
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
