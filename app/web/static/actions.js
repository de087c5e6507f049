// Doing what a button or a form asks: once, and with its outcome where the user is looking.

import { Refusal } from "./api.js";
import { announce, focusOn, folded, make } from "./elements.js";
import { plain } from "./prose.js";
import { isOver } from "./visit.js";

const controlIn = (form, name) => form?.querySelector(`[name="${CSS.escape(name)}"]:enabled`);
const labelIn = (form, name) => {
  const control = controlIn(form, name);
  return (control?.closest(".choices-of") ? control.closest("fieldset").firstChild : control?.labels[0])?.textContent;
};

function reveal(control) {
  for (let fold = control.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

/** In place of the last one, under the row of buttons. It takes the focus, so it is seen and read out. */
export function tell(button, tone, ...children) {
  const row = button.closest(".actions");
  const outcome = make("p", { class: `notice outcome ${tone}`, role: tone === "bad" ? "alert" : "status" }, children);
  clearOutcome(row);
  row.after(outcome);
  focusOn(outcome);
}

function clearOutcome(row) {
  if (row.nextElementSibling?.matches(".outcome")) row.nextElementSibling.remove();
}

/** A refusal lists the fields that would settle it. */
function showFailure(button, error) {
  const form = button.form;
  const asked = (error.fields ?? []).filter((name) => controlIn(form, name));
  const shortcuts = asked.map((name) => {
    const control = controlIn(form, name);
    control.setAttribute("aria-invalid", "true");
    reveal(control);
    return make(
      "button",
      { type: "button", class: "link", onclick: () => control.focus() },
      `Go to “${labelIn(form, name)}”`,
    );
  });
  const message = error.message.replace(/^(\w+): /, (start, name) => (labelIn(form, name) ? `\`${name}\`: ` : start));
  tell(
    button,
    "bad",
    plain(message, undefined, (name) => labelIn(form, name)),
    shortcuts,
  );
}

/** The button is not disabled meanwhile, since that would drop the focus. */
async function attempt(button, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  clearOutcome(button.closest(".actions"));
  for (const control of button.form?.querySelectorAll("[aria-invalid]") ?? []) control.removeAttribute("aria-invalid");
  try {
    await work();
  } catch (error) {
    if (!isOver(error)) showFailure(button, error);
  } finally {
    button.ariaDisabled = null;
  }
}

const randomText = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Gives `work` a text that stays the same while an answer is outstanding, so a retry creates nothing twice. */
function withOneKey(work) {
  let once = randomText();
  const renew = () => (once = randomText());
  async function run(button) {
    try {
      await work({ once, button });
      renew();
    } catch (error) {
      if (!(error instanceof Refusal && error.mayPass)) renew();
      throw error;
    }
  }
  return { run, renew };
}

export const actions = (...buttons) => make("div", { class: "actions" }, buttons);

/** It belongs in a row of `actions`. */
export function action(text, work, attributes = {}) {
  const { run } = withOneKey(work);
  const button = make(
    "button",
    { type: "button", ...attributes, onclick: () => attempt(button, () => run(button)) },
    text,
  );
  return button;
}

/** `waiting` is said while the work goes on. `beside` has further buttons. */
export function form({ id, submit, waiting, beside, isPrimary = true }, children, work) {
  const { run, renew } = withOneKey(work);
  const button = make("button", { type: "submit", class: isPrimary && "primary" }, submit);
  async function runAndSay() {
    announce((button.textContent = waiting));
    await run(button).finally(() => {
      button.textContent = submit;
      announce("");
    });
  }
  function onsubmit(event) {
    event.preventDefault();
    attempt(button, runAndSay);
  }
  const element = make("form", { id, onsubmit, oninput: renew, onchange: renew }, children, actions(button, beside));
  element.addEventListener("invalid", ({ target }) => reveal(target), { capture: true });
  return Object.assign(element, { clearOutcome: () => clearOutcome(button.parentElement) });
}

/** What a form would send, as a command. `command` may fail while the form is half filled. */
export function commandOf(element, command) {
  const text = make("pre", { class: "curl" });
  function show() {
    try {
      text.textContent = command();
    } catch (error) {
      text.textContent = plain(error.message);
    }
  }
  const fold = folded("The same from a terminal", text);
  for (const event of ["input", "change", "click"]) element.addEventListener(event, show);
  fold.addEventListener("toggle", show);
  return fold;
}

/** Whether the user agrees. The safe button has the focus. */
export function confirmed(title, consequence, verb) {
  const answer = (value, text, attributes) => make("button", { value, ...attributes }, text);
  const dialog = make(
    "dialog",
    { "aria-labelledby": "asked", "aria-describedby": "consequence" },
    make("h2", { id: "asked" }, title),
    make("p", { id: "consequence" }, consequence),
    make(
      "form",
      { method: "dialog", class: "actions" },
      answer("no", "Keep it", { autofocus: true }),
      answer("yes", verb, { class: "danger" }),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

// The second half of a double click could land on whatever the first has put there.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
