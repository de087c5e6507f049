import { withQuery } from "../api.js";
import { link, make } from "../elements.js";
import { textField } from "../fields.js";
import { listing } from "../parts/listing.js";

const PAGE_SIZE = 25;
const TYPING_MILLISECONDS = 250;
const HEADS = {
  datasets: ["Data sets", "Newest first. ", link("", "Upload another.")],
  fits: ["Fits", "The models that were fitted here, newest first."],
  certificates: ["Certificates", "Of fits and of your own models, newest first."],
  monitors: ["Monitors", "How each certified model has fared since, the worst first."],
};

export function listView(noun) {
  const [title, ...lead] = HEADS[noun];
  const filters = { q: new URLSearchParams(location.hash.split("?")[1]).get("q") };
  const search = textField("Search", "q", "By name, column or label.", {
    type: "search",
    value: filters.q,
    maxlength: 200,
  });
  const list = listing(noun, filters, PAGE_SIZE);
  let typing;

  function find() {
    if (!list.isConnected) return;
    filters.q = search.control.value.trim();
    history.replaceState(null, "", withQuery(`#/${noun}`, filters));
    list.search();
  }

  search.control.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(find, TYPING_MILLISECONDS);
  });
  return [
    make("h1", {}, title),
    make("p", { class: "byline" }, lead),
    make("div", { class: "search", role: "search" }, search),
    list,
  ];
}
