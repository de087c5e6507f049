// The steps in their order, and the lists of earlier work.

import { get, keepKey, post, reportLink } from "./api.js";
import { attempt, find, make, moment, onSubmit } from "./elements.js";
import { offerColumns, request, showQuestionCommand } from "./question.js";
import { showCertificate, watchFit } from "./result.js";
import { offerReadingOptions, showDataset, showUploadCommand, upload } from "./upload.js";

const PAGE_SIZE = 8;

const action = (text, onclick) => make("button", { className: "plain", onclick }, text);
const targetsOf = (spec) => [spec.target].flat().join(", ");

function chooseDataset(dataset) {
  showDataset(dataset);
  offerColumns(dataset);
  find("#understood").scrollIntoView();
}

// For each list, an item's title, a note on it, and what can be done with it.
const LISTS = {
  fits: (fit) => [
    targetsOf(fit.spec),
    `${fit.state} · ${moment(fit.created_at)}`,
    fit.certificate ? reportLink(fit.certificate, "Report") : action(fit.done ? "Why" : "Watch", () => follow(fit)),
  ],
  certificates: ({ id, spec, dataset, fit, issued_at: issued, verdict }) => [
    targetsOf(spec) + (verdict ? `: ${verdict.state}` : ""),
    `${fit ? "a fitted network" : "your own model"} · ${dataset.name ?? dataset.id} · ${moment(issued)}`,
    reportLink(id, "Report"),
  ],
  datasets: (dataset) => [
    dataset.name ?? dataset.id,
    `${dataset.rows.toLocaleString("en")} rows · ${moment(dataset.created_at)}`,
    action("Use", () => chooseDataset(dataset)),
  ],
};

async function listed(noun, cursor) {
  const { items, next } = await get(`v1/${noun}?limit=${PAGE_SIZE}${cursor ? `&cursor=${cursor}` : ""}`);
  const lines = items
    .map(LISTS[noun])
    .map(([title, note, link]) => make("div", {}, make("span", {}, title, make("small", {}, note)), link));
  const older = action("Older", () =>
    attempt(find("#earlier"), async () => older.replaceWith(...(await listed(noun, next)))),
  );
  if (next) lines.push(older);
  return lines.length ? lines : [make("p", { className: "quiet" }, "None yet.")];
}

function listEarlier() {
  return attempt(find("#earlier"), async () => {
    for (const noun of Object.keys(LISTS)) find(`#${noun}`).replaceChildren(...(await listed(noun)));
  });
}

const follow = (fit) => watchFit(fit).then(listEarlier);

onSubmit(find("#key"), async () => {
  keepKey(find("#key input").value);
  await get("v1/datasets?limit=1").catch(() => {
    throw new Error("This key was not accepted. Check it, or ask for a new one.");
  });
  find("#key").hidden = true;
  showUploadCommand();
  showQuestionCommand();
  listEarlier();
});

onSubmit(find("#upload"), async () => {
  // The last file's steps must not be taken for this one's.
  find("#understood").hidden = find("#ask").hidden = true;
  chooseDataset(await upload());
  listEarlier();
});

onSubmit(find("#ask"), async () => {
  const { isFit, path, body } = request();
  (isFit ? follow : showCertificate)(await post(path, body));
  listEarlier();
});

for (const event of ["input", "change"]) {
  find("#upload").addEventListener(event, showUploadCommand);
  find("#ask").addEventListener(event, showQuestionCommand);
}
attempt(find("#upload"), offerReadingOptions);
listEarlier();
