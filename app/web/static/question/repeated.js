// A list of like parts that the user adds to and removes from, such as requirements.

import { actions } from "../actions.js";
import { make, quiet } from "../elements.js";
import { group } from "../fields.js";
import { capitalised } from "../words.js";

const MOST_ITEMS = 20;

/** `name` is the spec's field. `build` makes one item, which has `nodes`, will `adapt`, and gives its `spec`. */
export function repeated({ name, noun, hint }, build) {
  const listed = [];
  const place = make("div");
  const adder = make("button", { type: "button", onclick: add }, `Add a ${noun}`);
  // A draft holds this too, and so brings the items back.
  const count = make("input", { type: "hidden", name: `${noun} count`, value: 0, oninput: makeUpCount });
  const changed = () => place.dispatchEvent(new Event("change", { bubbles: true }));

  function makeUpCount() {
    while (listed.length < Number(count.value)) {
      const item = build();
      const removal = make(
        "button",
        { type: "button", class: "link", onclick: () => remove(item) },
        `Remove this ${noun}`,
      );
      item.node = make("fieldset", { class: "item", "data-of": name }, make("legend"), item.nodes, removal);
      listed.push(item);
      place.append(item.node);
    }
  }

  function add() {
    count.value = listed.length + 1;
    makeUpCount();
    changed();
    listed.at(-1).node.querySelector("input, select").focus();
  }

  function remove(item) {
    listed.splice(listed.indexOf(item), 1);
    item.node.remove();
    count.value = listed.length;
    changed();
    adder.focus();
  }

  function adapt() {
    for (const [at, item] of listed.entries()) {
      item.node.firstChild.textContent = `${capitalised(noun)} ${at + 1}`;
      item.adapt();
    }
    adder.hidden = listed.length >= MOST_ITEMS;
  }

  const nodes = Object.assign(group(`${capitalised(noun)}s`, quiet(hint), count, place, actions(adder)), { name });
  const spec = () => ({ [name]: listed.length && !nodes.disabled ? listed.map((item) => item.spec()) : undefined });
  return { nodes, adapt, spec };
}
