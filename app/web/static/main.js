// Which view each address shows, and to which team.

import { action, actions } from "./actions.js";
import { get } from "./api.js";
import { fill, focusOn, link, make, named } from "./elements.js";
import { fieldsNamed } from "./labels.js";
import { onKeyChange, setKey } from "./session.js";
import { certificateView } from "./views/certificate.js";
import { datasetView } from "./views/dataset.js";
import { fitView } from "./views/fit.js";
import { homeView } from "./views/home.js";
import { linksView, listView } from "./views/lists.js";
import { questionView } from "./views/question.js";
import { reportView } from "./views/report.js";
import { signInView } from "./views/sign-in.js";
import { webhooksView } from "./views/webhooks.js";
import { beginVisit, isOver, revisit } from "./visit.js";

// Each view gives the children of <main>, with one <h1> among them.
const ROUTES = [
  [/^$/, homeView],
  [/^(datasets|fits|certificates|monitors)$/, listView],
  [/^links$/, linksView],
  [/^webhooks$/, webhooksView],
  [/^datasets\/(\w+)$/, datasetView],
  [/^datasets\/(\w+)\/(forecast|certify)$/, questionView],
  [/^fits\/(\w+)$/, fitView],
  [/^certificates\/(\w+)$/, certificateView],
  [/^certificates\/(\w+)\/report$/, reportView],
];

const main = document.querySelector("main");
let team = null;
let signedOutBecause;

const notFoundView = () => [
  make("h1", {}, "There is nothing at this address"),
  make("p", {}, "It may have been deleted, or belong to another team."),
  make("p", {}, link("", "Go to the start")),
];

function failureView(error) {
  if (error.status === 401) {
    team = null;
    showTeam();
    return signInView(signedOutBecause);
  }
  if (error.status === 404) return notFoundView();
  const reason = make("p", { class: "notice bad", role: "alert" }, fieldsNamed(error.message));
  return [make("h1", {}, "This could not be shown"), reason, actions(action("Try again", revisit))];
}

function signOut() {
  history.replaceState(null, "", "#/");
  setKey(null);
}

function showTeam() {
  const button = make("button", { class: "link", onclick: signOut }, "Sign out");
  fill(
    document.querySelector("#team"),
    team?.keys_in_use && [
      make("span", {}, "Team ", make("b", {}, named(team.name)), team.read_only && ", read-only"),
      button,
    ],
  );
  document.body.classList.toggle("read-only", Boolean(team?.read_only));
}

function markPlace(path) {
  for (const item of document.querySelectorAll("nav a")) {
    item.ariaCurrent = item.hash === `#/${path.split("/")[0]}` ? "true" : null;
  }
}

async function viewOf(path) {
  team ??= await get("v1/team");
  showTeam();
  const [pattern, view] = ROUTES.find(([one]) => one.test(path)) ?? [/^/, notFoundView];
  return view(...pattern.exec(path).slice(1));
}

async function show() {
  const visit = beginVisit();
  const path = location.hash.replace(/^#\/?/, "").split("?")[0];
  // The last view can no longer be worked in.
  main.ariaBusy = main.inert = true;
  const view = await viewOf(path).catch((error) => (isOver(error) ? null : failureView(error)));
  if (visit.aborted) return;
  fill(main, view);
  main.ariaBusy = main.inert = false;
  markPlace(path);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent.trim()} · Ergocert`;
  scrollTo(0, 0);
  focusOn(main.querySelector("[autofocus]") ?? heading);
}

onKeyChange((reason) => {
  // Nothing of one team stays while the next one's is fetched.
  [team, signedOutBecause] = [null, reason];
  fill(main);
  showTeam();
  document.title = "Ergocert";
  show();
});
addEventListener("hashchange", show);
show();
