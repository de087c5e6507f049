import { get, withQuery } from "../api.js";
import { changing, link, make, quiet } from "../elements.js";
import { textField } from "../fields.js";
import { listing } from "../parts/listing.js";
import { livePart } from "../parts/live.js";
import { bytes } from "../words.js";

const PAGE_SIZE = 25;
const TYPING_MILLISECONDS = 250;
const HEADS = {
  datasets: ["Data sets", "Newest first. ", changing(link("", "Upload another."))],
  fits: ["Fits", "The models that were fitted here, newest first."],
  certificates: ["Certificates", "Of fits and of your own models, newest first."],
  monitors: ["Monitors", "How each certified model has fared since, the worst first."],
};

const storage = () =>
  livePart(async () => {
    const { stored_bytes: used, max_stored_bytes: quota } = await get("v1/team/storage");
    return quiet(
      `Your team's data sets, fits and certificates take ${bytes(used)} of the ${bytes(quota)} that it may store.`,
    );
  });

export const linksView = () => [
  make("h1", {}, "Shared links"),
  make(
    "p",
    { class: "byline" },
    "Anybody with one can read its report, with no key. Make one on a certificate's page.",
  ),
  listing("links", {}, PAGE_SIZE),
];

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
    history.replaceState(history.state, "", withQuery(`#/${noun}`, filters));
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
    noun === "datasets" && storage(),
  ];
}
