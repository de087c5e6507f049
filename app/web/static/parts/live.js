// A part of a view that is fetched after the rest, and can fail by itself.

import { action, actions } from "../actions.js";
import { fill, focusOn, make, quiet } from "../elements.js";
import { fieldsNamed } from "../labels.js";
import { isOver, latestOnly } from "../visit.js";

/** `build` gives its children. The element's `refresh` builds them again, and `replace` is for a new subject. */
export function livePart(build) {
  const part = make("div", {}, quiet("Loading…"));

  function failure(error) {
    if (isOver(error)) return null;
    const retry = action("Try again", () => part.refresh().then(() => focusOn(part)));
    return [make("p", { class: "notice bad", role: "alert" }, fieldsNamed(error.message)), actions(retry)];
  }

  part.refresh = latestOnly(
    () => build().catch(failure),
    (children) => (fill(part, children).style.minHeight = ""),
  );
  // The old subject's figures go at once, so that they never stand under the new one's name.
  part.replace = () => {
    part.style.minHeight = `${part.offsetHeight}px`;
    fill(part, quiet("Loading…"));
    return part.refresh();
  };
  part.refresh();
  return part;
}
