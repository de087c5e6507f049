// Getting a certificate of the user's own predictions.

import { get, post } from "../api.js";
import { announce } from "../elements.js";

const WAIT_SECONDS = 10;

/** It gives the certificate's id. What is too much work for one request goes to a worker. */
export async function certify(spec, once) {
  try {
    return (await post("v1/certificates", spec, once)).id;
  } catch (error) {
    if (error.code !== "over_budget") throw error;
  }
  let job = await post("v1/certificates?background=true", spec, `${once}-job`);
  announce("This takes a while. If you leave, the certificate will be in the list.");
  while (!job.done) job = await get(`v1/jobs/${job.id}`, { wait: WAIT_SECONDS });
  if (!job.certificate) throw new Error(job.error ?? "The work was cancelled.");
  return job.certificate;
}
