// Deleting a data set, a fit or a certificate.

import { action, actions, confirmed } from "../actions.js";
import { remove } from "../api.js";
import { announce, changing, make, section } from "../elements.js";
import { go } from "../visit.js";

export function deletion(list, id, noun, consequence) {
  async function removeIt() {
    if (!(await confirmed(`Delete this ${noun}?`, `${consequence} This cannot be undone.`, "Delete"))) return;
    await remove(`v1/${list}/${id}`);
    go(list);
    announce(`The ${noun} is deleted.`);
  }

  const button = action(`Delete this ${noun}`, removeIt, { class: "danger" });
  return changing(section("deletion", "Delete", make("p", {}, consequence), actions(button)));
}
