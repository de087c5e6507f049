// A list that keeps itself up to date.

import { action, actions } from "../actions.js";
import { get } from "../api.js";
import { announce, fill, focusOn, make, quiet, table } from "../elements.js";
import { fieldsNamed } from "../labels.js";
import { every, isOver, latestOnly } from "../visit.js";
import { LISTS } from "./list-rows.js";

const REFRESH_SECONDS = 5;
const LONGEST_PAGE = 200;

/** One more than `wanted`, if there are so many. A list with an order of its own takes whole pages to sort. */
async function fetchItems({ path, queries = [{ view: "short" }], rankOf }, filters, wanted) {
  const items = [];
  for (const query of queries) {
    let cursor;
    while (items.length <= wanted && cursor !== null) {
      const limit = rankOf ? LONGEST_PAGE : Math.min(wanted + 1 - items.length, LONGEST_PAGE);
      const page = await get(path, { ...filters, ...query, limit, cursor });
      items.push(...page.items);
      cursor = page.next;
    }
  }
  return (rankOf ? items.sort((one, other) => rankOf(one) - rankOf(other)) : items).slice(0, wanted + 1);
}

/** Call the element's `search` after changing `filters`. */
export function listing(name, filters, pageSize) {
  const list = LISTS[name];
  const rows = make("div", {}, quiet("Loading…"));
  const trouble = make("p", { class: "notice", role: "status", hidden: true });
  let wanted = pageSize;
  let shown, isSearching;

  function show(items) {
    trouble.hidden = true;
    // A timed refresh may overtake a search, and is then the one that brings its answer.
    if (isSearching) announce(`${items.length > wanted ? "More than " : ""}${Math.min(items.length, wanted)} found.`);
    isSearching = false;
    if (JSON.stringify([items, wanted, filters]) === shown) return;
    shown = JSON.stringify([items, wanted, filters]);
    const focused = rows.contains(document.activeElement) && document.activeElement.href;
    const none = quiet(filters.q ? "Nothing matches." : (list.none ?? "None yet."));
    fill(
      rows,
      items.length
        ? table(
            "stacks",
            list.heads,
            items.slice(0, wanted).map((item) => list.cells(item, afterChange)),
          )
        : none,
    );
    more.hidden = items.length <= wanted;
    [...rows.querySelectorAll("a")].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  }

  function showTrouble(error) {
    if (!isOver(error))
      Object.assign(trouble, {
        textContent: `This list may be out of date. ${fieldsNamed(error.message)}`,
        hidden: false,
      });
  }

  const update = latestOnly(() => fetchItems(list, filters, wanted), show);
  const refresh = () => update().catch(showTrouble);

  /** The button that made the change has gone with its row. */
  async function afterChange() {
    await update();
    focusOn(rows);
  }

  async function showMore() {
    const first = wanted;
    wanted += pageSize;
    await update();
    rows.querySelectorAll("tbody th a")[first]?.focus();
  }

  function search() {
    [wanted, isSearching] = [pageSize, true];
    return refresh();
  }

  const more = Object.assign(actions(action("Show more", showMore)), { hidden: true });
  refresh();
  every(REFRESH_SECONDS, refresh);
  return Object.assign(make("div", { class: "listing" }, trouble, rows, more), { search });
}
