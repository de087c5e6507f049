import { changing, link, make, section } from "../elements.js";
import { listing } from "../parts/listing.js";
import { uploadForm } from "../parts/upload.js";

export async function homeView() {
  const purpose =
    "Send a time series. Forecast it with intervals, or have your own predictions judged. Either way you get a certificate, which promises how large the errors will be over the next period.";
  return [
    make("h1", {}, "How wrong can a forecast be expected to be?"),
    make("p", { class: "quiet" }, purpose),
    changing(make("section", { class: "panel" }, make("h2", {}, "Start with a file"), await uploadForm())),
    section(
      "attention",
      "Promises and monitors that need attention",
      listing("attention", {}, 5),
      make("p", {}, link("monitors", "All monitors")),
    ),
    section("latest", "Latest certificates", listing("certificates", {}, 5)),
  ];
}
