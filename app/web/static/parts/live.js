// A part of a view that is fetched after the rest, and can fail by itself.

import { action, actions } from "../actions.js";
import { fill, focusOn, make, quiet } from "../elements.js";
import { plain } from "../prose.js";
import { isOver, latestOnly } from "../visit.js";

/** `build` gives its children. The element's `refresh` builds them again. */
export function livePart(build) {
  const part = make("div", {}, quiet("Loading…"));

  function failure(error) {
    if (isOver(error)) return null;
    const retry = action("Try again", () => part.refresh().then(() => focusOn(part)));
    return [make("p", { class: "notice bad", role: "alert" }, plain(error.message)), actions(retry)];
  }

  part.refresh = latestOnly(
    () => build().catch(failure),
    (children) => fill(part, children),
  );
  part.refresh();
  return part;
}
