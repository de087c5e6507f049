// Building the page. Strings become text nodes, so users' text is never read as markup.

export const find = (selector) => document.querySelector(selector);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const notices = (texts) => texts.map((text) => make("p", { className: "notice" }, text));

export const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 7 });

export const moment = (time) => time.replace("T00:00:00Z", "").replace(/T(\d\d:\d\d).*/, " $1 UTC");

/** Run `work`, and show its failure in the alert of `place`. A form's button is off meanwhile. */
export async function attempt(place, work) {
  const alert = place.querySelector("[role=alert]");
  const button = place.querySelector("form > button") ?? {};
  alert.hidden = button.disabled = true;
  try {
    await work();
  } catch (error) {
    Object.assign(alert, { textContent: error.message, hidden: false });
  } finally {
    button.disabled = false;
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, work);
  });
}
