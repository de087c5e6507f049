// Building the page. Strings become text nodes, so users' text is never read as markup.

const isShown = (child) => Boolean(child) || child === 0;

/** A false or absent attribute or child is left out. An attribute that is a function is a listener. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (isShown(value) || value === "") element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

export const make = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** Isolated, so that a right-to-left name cannot reorder the words around it. */
export const named = (text) => make("bdi", {}, text);

export const link = (address, text, attributes = {}) => make("a", { href: `#/${address}`, ...attributes }, text);

export const chip = (tone, text) => make("span", { class: `chip ${tone}` }, text);

export const quiet = (...children) => make("p", { class: "quiet small" }, children);

export const notice = (...children) => make("p", { class: "notice" }, children);

export const section = (id, title, ...children) => make("section", { id }, make("h2", {}, title), children);

export const folded = (title, ...children) => make("details", {}, make("summary", {}, title), children);

export const parted = (parts) => parts.filter(isShown).flatMap((part, place) => (place ? [" · ", part] : [part]));

/** The first cell of each row heads it. */
export function table(className, heads, rows) {
  const cell = (content, place) => (place ? make("td", {}, content) : make("th", { scope: "row" }, content));
  return make(
    "table",
    { class: className },
    make(
      "thead",
      {},
      make(
        "tr",
        {},
        heads.map((head) => make("th", { scope: "col" }, head)),
      ),
    ),
    make(
      "tbody",
      {},
      rows.map((row) => make("tr", {}, row.map(cell))),
    ),
  );
}

export const scrolling = (label, content) =>
  make("div", { class: "scrolls", role: "region", "aria-label": label, tabindex: 0 }, content);

/** Opens the folds that hide a control. */
export function reveal(control) {
  for (let fold = control.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

/** Marks parts of a view that change something. A read-only key is not shown them. */
export function changing(...parts) {
  for (const part of parts.filter(isShown)) part.classList.add("changes");
  return parts;
}

export function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest" });
}

/** For a screen reader. */
export function announce(text) {
  document.querySelector("#announcer").textContent = text;
}
