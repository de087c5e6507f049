// Step 4: a fit's progress, and then its certificate.

import { curl, get, post, reportLink } from "./api.js";
import { attempt, find, make, notices } from "./elements.js";

const section = find("#result");
const RETRY_MILLISECONDS = 2000;
let watched;

function begin(command, isRunning) {
  section.hidden = false;
  section.querySelector("[role=alert]").hidden = true;
  find("#running").hidden = !isRunning;
  find("#answer").replaceChildren();
  find("#result-curl").textContent = command;
  section.scrollIntoView({ block: "nearest" });
}

export function showCertificate({ id, summary, warnings }) {
  watched = undefined;
  begin(curl(`v1/certificates/${id}/report`, "-o", "report.html"), false);
  find("#answer").append(
    make("p", { className: "summary" }, summary),
    ...notices(warnings.filter((warning) => !summary.includes(warning))),
    reportLink(id, "Open the report", "button"),
  );
  section.scrollIntoView({ block: "nearest" });
}

function showProgress({ stage, fraction, seconds_left: left, waiting_for: reason }) {
  find("progress").value = fraction;
  find("#stage").textContent = reason
    ? `Waiting for ${reason}`
    : `${stage}, ${Math.floor(100 * fraction)}%${left === null ? "" : `, about ${left} s left`}`;
}

/** A fit goes on through a restart of the service, so the page keeps asking. */
async function askAgain(fit) {
  try {
    return await get(`v1/fits/${fit.id}?wait=1`);
  } catch (error) {
    if (error.status < 500 && error.status !== 429) throw error;
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    return { ...fit, progress: { ...fit.progress, waiting_for: "the service: it does not answer just now." } };
  }
}

/** Until the fit is done, or the user turns to something else. */
export function watchFit(fit) {
  const turn = (watched = Symbol());
  begin(curl(`v1/fits/${fit.id}?wait=60`), true);
  find("#cancel").onclick = () => attempt(section, () => post(`v1/fits/${fit.id}/cancel`));
  return attempt(section, async () => {
    while (!fit.done) {
      showProgress(fit.progress);
      fit = await askAgain(fit);
      if (watched !== turn) return;
    }
    find("#running").hidden = true;
    if (fit.state !== "succeeded") throw new Error(fit.error ?? "The fit was cancelled.");
    const certificate = await get(`v1/certificates/${fit.certificate}`);
    if (watched === turn) showCertificate(certificate);
  });
}
