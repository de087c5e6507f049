// A secret that the service gives only once, ready to be copied.

import { action, actions } from "../actions.js";
import { announce, fill } from "../elements.js";
import { textField } from "../fields.js";

/** `place` remembers the `id` of the record that it belongs to, as `dataset.of`. */
export function shownOnce(place, id, noun, value) {
  const box = textField(`The new ${noun}`, noun, "Copy it now: it is not shown again.", { value, readonly: true });
  const copy = action(`Copy the ${noun}`, () => navigator.clipboard.writeText(value).then(() => announce("Copied.")));
  fill(place, box, navigator.clipboard && actions(copy)).dataset.of = id;
  box.control.focus();
  box.control.select();
}
