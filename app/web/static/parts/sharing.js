// Links that show a report to people with no key.

import { action, actions, confirmed, tell } from "../actions.js";
import { get, post, remove } from "../api.js";
import { moment } from "../clock.js";
import { announce, changing, fill, make, section } from "../elements.js";
import { choiceField, grid, valueOf } from "../fields.js";
import { shortId } from "../words.js";
import { livePart } from "./live.js";
import { shownOnce } from "./shown-once.js";

const LIVES = [
  [1, "A day"],
  [7, "A week"],
  [30, "30 days"],
  ["", "90 days"],
  [365, "A year"],
];
const DAY_MILLISECONDS = 86_400_000;

/** By the page's own address, which is right behind any proxy. */
const addressOf = (share) => new URL(`shared/${share.url.split("/").at(-1)}`, location).href;

/** Asks first, and says whether the link was withdrawn. */
export async function withdrawn({ id, certificate }) {
  if (!(await confirmed("Withdraw this link?", "Whoever has it can no longer read the report.", "Withdraw")))
    return false;
  await remove(`v1/certificates/${certificate}/shares/${id}`);
  announce("The link is withdrawn.");
  return true;
}

export function sharing(certificateId) {
  const path = `v1/certificates/${certificateId}/shares`;
  const fresh = make("div");

  const life = choiceField("The link expires after", "expires_at", LIVES, "", { chosen: "" });
  let asked;

  async function create({ once }) {
    // Trying again must send the very same request.
    if (asked?.once !== once) {
      const days = valueOf(life);
      asked = { once, body: { expires_at: days && new Date(Date.now() + days * DAY_MILLISECONDS).toISOString() } };
    }
    const share = await post(path, asked.body, once);
    shownOnce(fresh, share.id, "link", addressOf(share));
    await links.refresh();
  }

  async function withdraw(share) {
    if (!(await withdrawn(share))) return;
    if (fresh.dataset.of === share.id) fill(fresh);
    await links.refresh();
    tell(createButton, "good", "The link is withdrawn.");
  }

  function line(share) {
    const name = `Link ${shortId(share.id)}, made ${moment(share.created_at)}, ${share.expires_at ? `expires ${moment(share.expires_at)}` : "never expires"}`;
    return actions(
      make("span", {}, name),
      action("Withdraw", () => withdraw(share), { class: "link danger changes", "aria-label": `Withdraw: ${name}` }),
    );
  }

  const createButton = action("Make a link", create);
  const links = livePart(async () => (await get(path, { limit: 200 })).items.map(line));
  const exposure =
    "Anybody with a link can read the report as it then stands, with the outcomes that it plots, the latest forecast and the monitor. They need no key.";
  return section(
    "sharing",
    "Sharing",
    make("p", {}, exposure),
    changing(grid(life), actions(createButton)),
    fresh,
    links,
  );
}
