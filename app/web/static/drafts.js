// What was typed in a form. It belongs to an entry of the browser's history, so it is there again after going back or
// reloading, and a link to the same form starts afresh.

import { reveal } from "./elements.js";
import { draftName, onKeyChange, randomText } from "./session.js";

// Storage holds only text, so a chosen file lasts until the page is reloaded.
const files = new Map();
onKeyChange(() => files.clear());

function historyEntry() {
  if (!history.state?.entry) history.replaceState({ entry: randomText() }, "");
  return history.state.entry;
}

const controlsOf = (form) => [...form.querySelectorAll("input:not([type=password]), select, textarea")];
const nameOf = (control) => control.name || control.ariaLabel;
const typedIn = (control) => (control.type === "checkbox" ? control.checked : control.type !== "file" && control.value);

function putBack(control, value) {
  if (control.type === "checkbox") control.checked = value;
  else control.value = value;
  // Its choices may still be on their way. `offer` picks this one when they come.
  if (control.matches("select") && control.value !== value) control.dataset.awaited = value;
}

function attach(control, file) {
  const chosen = new DataTransfer();
  chosen.items.add(file);
  control.files = chosen.files;
}

/** The controls are filled in from the top, as a person would, since each may change those below it. */
function restore(form, draft, file) {
  for (const [place, [name, value]] of draft.entries()) {
    const control = controlsOf(form)[place];
    if (!control || nameOf(control) !== name) return;
    if (control.type === "file" ? !file : typedIn(control) === value) continue;
    if (control.type === "file") attach(control, file);
    else putBack(control, value);
    reveal(control);
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  }
}

/** Keeps what is typed in a form under this name, and puts it back once the form has been built. */
export function keepDraft(form, name) {
  const stored = draftName(`${historyEntry()} ${name}`);

  function save() {
    if (!form.isConnected) return;
    files.set(stored, form.querySelector("[type=file]")?.files[0]);
    try {
      sessionStorage.setItem(stored, JSON.stringify(controlsOf(form).map((one) => [nameOf(one), typedIn(one)])));
    } catch {
      // Many pasted rows may not fit, and an older draft must not come back in their place.
      forget();
    }
  }

  function forget() {
    files.delete(stored);
    sessionStorage.removeItem(stored);
  }

  // By then the view has added its own listeners, so those run first.
  queueMicrotask(() => {
    restore(form, JSON.parse(sessionStorage.getItem(stored) ?? "[]"), files.get(stored));
    for (const type of ["input", "change"]) form.addEventListener(type, save);
    form.addEventListener("reset", forget);
  });
}
