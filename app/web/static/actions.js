// Doing what a button or a form asks: once, and with its outcome where the user is looking.

import { Refusal } from "./api.js";
import { keepDraft } from "./drafts.js";
import { announce, focusOn, folded, make, reveal } from "./elements.js";
import { fieldsNamed } from "./labels.js";
import { explained } from "./refusals.js";
import { randomText } from "./session.js";
import { isOver } from "./visit.js";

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

/** The button is not disabled meanwhile, since that would drop the focus. */
async function attempt(button, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  clearOutcome(button.closest(".actions"));
  for (const control of button.form?.querySelectorAll("[aria-invalid]") ?? []) control.removeAttribute("aria-invalid");
  try {
    await work();
  } catch (error) {
    if (!isOver(error)) tell(button, "bad", explained(error, button.form));
  } finally {
    button.ariaDisabled = null;
  }
}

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

/** `waiting` is said while the work goes on. `beside` has further buttons. What is typed is kept as `draft`. */
export function form({ id, submit, waiting, beside, isPrimary = true, draft = id }, children, work) {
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
  if (draft) keepDraft(element, draft);
  return Object.assign(element, { clearOutcome: () => clearOutcome(button.parentElement) });
}

/** What a form would send, as a command. `command` may fail while the form is half filled. */
export function commandOf(element, command) {
  const text = make("pre", { class: "curl" });
  function show() {
    try {
      text.textContent = command();
    } catch (error) {
      text.textContent = fieldsNamed(error.message);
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
