"""This module is a client for a running service. It gives data sets, fits and monitors as the API's own JSON."""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import httpx
import pandas as pd

from ergocert.app.library.fitted import Fitted
from ergocert.app.library.frames import Data, Frame, Json, file_of, frame_of, records_of, spec_of
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import ErgocertError, InputError, OverBudgetError, quote
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.model.options import Predictor
from ergocert.store.proxies import proxy_for

Thing = str | Json | Certificate  # an id, or the record that has it
Searchable = Literal["datasets", "fits", "certificates", "monitors"]

_HOLD_SECONDS, _PROGRESS_SECONDS, _LONGEST_PAUSE = 30, 0.5, 60
_COUNTING_SECONDS = 2  # between two looks at a monitor whose rows a worker is counting
_LISTS = {"ds": "datasets", "fit": "fits", "job": "jobs", "cert": "certificates", "hook": "webhooks"}


class ServiceError(ErgocertError):
    """The service refused a request. The message is its `detail`."""

    def __init__(self, response: httpx.Response) -> None:
        is_problem = response.headers.get("Content-Type") == "application/problem+json"
        self.problem: Json = response.json() if is_problem else {}
        self.status = response.status_code
        self.request_id: str | None = response.headers.get("X-Request-ID")
        self.retry_after = int(wait) if (wait := response.headers.get("Retry-After", "")).isdecimal() else None
        super().__init__(self.problem.get("detail", f"{response.url} answered {self.status} {response.reason_phrase}."))
        self.code, self.fields = self.problem.get("code", self.code), self.problem.get("fields", [])


class UnreachableError(ErgocertError):
    """No answer came from the service, even after the retries."""

    code = "unreachable"


class FitError(ErgocertError):
    """A fit or a background job failed or was cancelled. `fit` holds its record."""

    def __init__(self, fit: Json) -> None:
        super().__init__(f"The fit {fit['id']} ended as {fit['state']}. {fit['error'] or ''}".strip())
        self.fit = fit


def _id(thing: Thing) -> str:
    """Return the id of a record or certificate, or the text itself if it is an id already."""
    return thing if isinstance(thing, str) else thing.id if isinstance(thing, Certificate) else str(thing["id"])


def _given(**values: Any) -> Json:
    """Return the keyword arguments that are not None."""
    return {name: value for name, value in values.items() if value is not None}


class Client:
    """Calls the API of the service at `url`, with your team's `key` if the service has keys.

    A method that takes a record also takes its id. A refusal raises `ServiceError`, and silence raises
    `UnreachableError`. A request to a busy or silent service is repeated up to `retries` times. Further keywords go to
    `httpx.Client`, such as `verify` or `timeout`.
    """

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, *, retries: int = 3, **options: Any
    ) -> None:
        if not options.keys() & {"trust_env", "proxy", "transport", "mounts"}:
            # The proxy is chosen here, since httpx cannot read every NO_PROXY. SSL_CERT_FILE still holds.
            trusted = httpx.create_ssl_context(options.get("verify", True))
            options |= {"trust_env": False, "proxy": proxy_for(httpx.URL(url)), "verify": trusted}
        self._http, self._retries = httpx.Client(base_url=url, **{"timeout": 300, **options}), retries
        if key:
            self._http.headers["Authorization"] = f"Bearer {key.strip()}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request to any route, and return its successful response. `options` go to httpx.

        A busy or silent service is tried again, under one Idempotency-Key, so nothing is made twice. It raises
        `ServiceError` for a refusal, and `UnreachableError` if no answer comes.
        """
        headers, attempts = {"Idempotency-Key": uuid.uuid4().hex, **options.pop("headers", {})}, count()
        while True:
            is_last = (attempt := next(attempts)) == self._retries
            pause = 0.5 * 2**attempt
            try:
                response = self._http.request(method, path, headers=headers, **options)
            except httpx.TransportError as error:
                if is_last:
                    raise UnreachableError(
                        f"No answer came from {self._http.base_url}: {error}. Check the address, and that "
                        "`ergocert serve` is running there."
                    ) from error
            else:
                if response.is_success:
                    return response
                refusal = ServiceError(response)
                pause = refusal.retry_after or pause
                if is_last or refusal.status not in (429, 502, 503, 504) or pause > _LONGEST_PAUSE:
                    raise refusal
            time.sleep(pause)

    def _get(self, path: str, **query: Any) -> Json:
        """GET a path under /v1, leaving out the parameters that are None, and return the answer's JSON."""
        return dict(self.request("GET", f"/v1/{path}", params=_given(**query)).json())

    def _post(self, path: str, **options: Any) -> Json:
        """POST to a path under /v1, and return the answer's JSON."""
        return dict(self.request("POST", f"/v1/{path}", **options).json())

    def items(self, kind: Searchable | Literal["jobs", "webhooks"], **filters: Any) -> Iterator[Json]:
        """Iterate over all your team's records of one kind that match the filters, newest first."""
        return self._pages(kind, **filters)

    def find(self, kind: Searchable, words: str = "", **filters: Any) -> Iterator[Json]:
        """Iterate, newest first, over the short views of records with `words` in a name, target, label or id."""
        words = f"{words} {filters.pop('q', '')}".strip()
        return self._pages(kind, **{"view": "short", "q": words, "limit": 200} | filters)

    def _pages(self, kind: str, **filters: Any) -> Iterator[Json]:
        """Yield every item of the list at /v1/`kind`, fetching its pages as they are needed."""
        yield from (page := self._get(kind, **filters))["items"]
        while page["next"]:
            yield from (page := self._get(kind, **filters | {"cursor": page["next"]}))["items"]

    def upload(self, data: Data, **upload: Any) -> Json:
        """Upload a DataFrame, or the file at a path, and return the new data set. Keywords say how to read it."""
        content, options = file_of(data, upload)
        return self._post("datasets", content=content, params=options.model_dump(exclude_defaults=True))

    def submit(self, dataset: Thing, target: str | list[str], **spec: Any) -> Json:
        """Queue a fit, and return its record without waiting. Further keywords are fields of a spec."""
        return self._post("fits", json=spec_of(spec | {"dataset": _id(dataset), "target": target}))

    def wait(self, fit: Thing, timeout: float = math.inf, progress: Callable[[str, float], None] | None = None) -> Json:
        """Wait until a fit has succeeded, and return its record. `progress` hears the stage and the fraction done.

        It raises `FitError` if the fit fails or is cancelled. After `timeout` seconds it raises `TimeoutError`, and the
        fit goes on.
        """
        deadline, hold = time.monotonic() + timeout, _PROGRESS_SECONDS if progress else _HOLD_SECONDS
        while True:
            found = self._get(f"fits/{_id(fit)}", wait=max(0, min(hold, deadline - time.monotonic())))
            if progress:
                progress(found["progress"]["stage"], found["progress"]["fraction"])
            if found["state"] == "succeeded":
                return found
            if found["done"]:
                raise FitError(found)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The fit {found['id']} is still {found['state']} after {timeout:g} seconds.")

    def cancel(self, fit: Thing) -> Json:
        """Cancel a queued or running fit, and return its record."""
        return self._post(f"fits/{_id(fit)}/cancel")

    def certificate(self, fit: Thing) -> Certificate:
        """Fetch a certificate, given either its fit or its own id."""
        name = _id(fit)
        return Certificate.from_stored(
            self._get(f"fits/{name}/certificate" if name.startswith("fit_") else f"certificates/{name}")
        )

    def certify(
        self,
        dataset: Thing,
        target: str,
        prediction: str | list[str] | Mapping[str, Any] | None = None,
        *,
        background: bool = False,
        **spec: Any,
    ) -> Certificate:
        """Certify your own model from the column `prediction`, which it made without sight of these outcomes.

        With `background`, or where it is too much for one request, a worker does it, and this waits.
        """
        fields = spec_of(spec | {"dataset": _id(dataset), "target": target, "prediction": prediction})
        try:
            if not background:
                return Certificate.from_stored(self._post("certificates", json=fields))
        except ServiceError as refusal:
            if refusal.code != OverBudgetError.code:
                raise
        job = self._post("certificates", json=fields, params={"background": True})
        while not job["done"]:
            job = self._get(f"jobs/{job['id']}", wait=_HOLD_SECONDS)
        if job["state"] != "succeeded":
            raise FitError(job)
        return self.certificate(job["certificate"])

    def predict(self, fit: Thing, frame: Frame, predictor: Predictor | None = None) -> pd.DataFrame:
        """Have the service predict each row of a frame, and return a frame like that of `Fitted.predict`."""
        answer = self._post(f"fits/{_id(fit)}/predict", json={"rows": records_of(frame), "predictor": predictor})
        return frame_of(answer["predictions"], frame.index)

    def forecast(
        self,
        fit: Thing,
        predictor: Predictor | None = None,
        future: Frame | None = None,
        series: Sequence[str] = (),
        *,
        total: str | None = None,
        explain: bool = False,
    ) -> Json:
        """Fetch a fit's forecast past its last outcome, for every series or those that `series` picks as COLUMN=VALUE.

        `future` has the coming values of the `known_ahead` columns. `total` and `explain` are as in `Fitted.forecast`.
        """
        method, sent = ("GET", None) if future is None else ("POST", {"rows": records_of(future)})

        def page(cursor: int | None) -> Json:
            query = _given(
                predictor=predictor, series=list(series) or None, total=total, explain=explain or None, cursor=cursor
            )
            return dict(self.request(method, f"/v1/fits/{_id(fit)}/forecast", params=query, json=sent).json())

        whole = page(None)
        while whole.get("next"):
            later = page(whole["next"])
            whole |= {"next": later["next"]} | {name: whole[name] + later[name] for name in ("path", "skipped")}
        return whole

    def interval(self, certificate: Thing, frame: Frame) -> pd.DataFrame:
        """Put intervals around your own model's new predictions, and return them under the frame's index."""
        answer = self._post(f"certificates/{_id(certificate)}/interval", json={"rows": records_of(frame)})
        return frame_of(answer["predictions"], frame.index)

    def _send_rows(self, path: str, data: Data, **options: Any) -> Json:
        """POST rows to `path`, as a file if `data` is a file's path, and as JSON if it is a frame."""
        if isinstance(data, str | PathLike):
            return self._post(
                path, files={"file": (Path(data).name, Path(data).read_bytes())}, params=_given(**options)
            )
        return self._post(path, json={"rows": records_of(data), **_given(**options)})

    def add_rows(self, dataset: Thing, data: Data, first_row: int | None = None, *, allow_gap: bool = False) -> Json:
        """Make a new data set from `dataset` and some later or corrected rows, given as a frame or a file."""
        return self._send_rows(f"datasets/{_id(dataset)}/rows", data, first_row=first_row, allow_gap=allow_gap or None)

    def refit(self, fit: Thing, dataset: Thing | None = None) -> Json:
        """Queue a fit's spec again, on `dataset` or else on the old rows and the observations, and return the new fit.

        Once `wait` returns it, its `switch` says whether to use it in place of the old one.
        """
        return self._post(f"fits/{_id(fit)}/refit", json=_given(dataset=dataset and _id(dataset)))

    def observe(
        self,
        certificate: Thing,
        frame: Data,
        first_row: int | None = None,
        *,
        replace: bool = False,
        allow_gap: bool = False,
    ) -> Json:
        """Send rows that came after the certificate, as a frame or a file, and get the monitor's status.

        If a worker must count them, this waits for that, and raises `ErgocertError` if the worker fails.
        """
        options = {"first_row": first_row, "replace": replace or None, "allow_gap": allow_gap or None}
        status = answer = self._send_rows(f"certificates/{_id(certificate)}/observations", frame, **options)
        while status["counting"]:
            if error := status.get("counting_error"):
                raise ErgocertError(f"The rows are stored, but could not be counted. {error} Send them again to retry.")
            time.sleep(_COUNTING_SECONDS)
            status = self.monitor(certificate) | {"warnings": answer["warnings"]}
        return status

    def observations(self, certificate: Thing, start: str | None = None, end: str | None = None) -> pd.DataFrame:
        """Fetch the rows that were posted to a certificate's monitor, from `start` to `end`, oldest first."""
        return pd.DataFrame(self._pages(f"certificates/{_id(certificate)}/observations", **{"from": start, "to": end}))

    def delete_observations(self, certificate: Thing, start: str | None = None, end: str | None = None) -> None:
        """Delete the rows posted to a certificate's monitor from `start` to `end`, or all of them with neither."""
        self.request(
            "DELETE", f"/v1/certificates/{_id(certificate)}/observations", params=_given(**{"from": start, "to": end})
        )

    def delete(self, record: Thing) -> None:
        """Delete a data set, a fit, a job, a certificate or a webhook for good. Its id says which it is.

        A certificate takes its monitor, observations and links with it, and its fit can then no longer forecast.
        """
        if (kind := _LISTS.get((name := _id(record)).partition("_")[0])) is None:
            raise InputError(f"Give the id of a data set, a fit, a job, a certificate or a webhook, not {quote(name)}.")
        self.request("DELETE", f"/v1/{kind}/{name}")

    def storage(self) -> Json:
        """Return your team's `stored_bytes`, and its quota as `max_stored_bytes`."""
        return self._get("team/storage")

    def share(self, certificate: Thing, expires_at: date | str | None = None) -> Json:
        """Make a link to a report, which by default expires in 90 days. The answer shows its `url`, once."""
        return self._post(f"certificates/{_id(certificate)}/shares", json=spec_of(_given(expires_at=expires_at)))

    def shares(self, certificate: Thing) -> Iterator[Json]:
        """List a certificate's links that still open, newest first."""
        return self._pages(f"certificates/{_id(certificate)}/shares")

    def withdraw_share(self, certificate: Thing, share: Thing) -> None:
        """End a link before it expires."""
        self.request("DELETE", f"/v1/certificates/{_id(certificate)}/shares/{_id(share)}")

    def add_webhook(self, url: str, events: Sequence[str] = ()) -> Json:
        """Make a webhook for these events, or by default for all. The answer shows its `secret`, once."""
        return self._post("webhooks", json=_given(url=url, events=list(events) or None))

    def delete_webhook(self, webhook: Thing) -> None:
        self.request("DELETE", f"/v1/webhooks/{_id(webhook)}")

    def deliveries(self, webhook: Thing) -> Iterator[Json]:
        """Iterate over a webhook's deliveries, newest first, each with its attempts."""
        return self._pages(f"webhooks/{_id(webhook)}/deliveries")

    def monitor(self, certificate: Thing) -> Json:
        """Fetch the status of a certificate's monitor, which says whether the model is still within its limit."""
        return self._get(f"certificates/{_id(certificate)}/monitor")

    def renew(self, certificate: Thing, target: str | None = None) -> Certificate:
        """Promise the next period in a new certificate, once the last one's outcomes have been posted."""
        return Certificate.from_stored(
            self._post(f"certificates/{_id(certificate)}/renew", params=_given(target=target))
        )

    def signature(self, certificate: Thing) -> Json:
        """Fetch a certificate's signature, which `ergocert.verify` checks against `signing_keys`."""
        return self._get(f"certificates/{_id(certificate)}/signature")

    def signing_keys(self) -> Json:
        """Fetch the public keys that check the service's signatures."""
        return self._get("signing-keys")

    def report(self, certificate: Thing) -> str:
        """Fetch a certificate's report, as one HTML page."""
        return self.request("GET", f"/v1/certificates/{_id(certificate)}/report").text

    def download(self, fit: Thing) -> Fitted:
        """Fetch a fit's model, its certificate and its evidence, to use with no service."""
        certificate = self.certificate(fit)
        evidence = self._evidence(certificate).parquet if certificate.evidence_sha256 else None
        return Fitted.of(self.request("GET", f"/v1/fits/{_id(fit)}/draws").content, certificate, evidence)

    def _evidence(self, certificate: Thing, series: Sequence[str] = ()) -> EvidenceFile:
        """Fetch the Parquet file of a certificate's evidence, given either its fit or its own id."""
        name = _id(self.certificate(certificate) if _id(certificate).startswith("fit_") else certificate)
        query = _given(format="parquet", series=list(series) or None)
        return EvidenceFile(self.request("GET", f"/v1/certificates/{name}/evidence", params=query).content)

    def evidence(self, certificate: Thing, series: Sequence[str] = ()) -> pd.DataFrame:
        """Fetch every counted prediction beside its outcome, of all series or those picked as COLUMN=VALUE."""
        return self._evidence(certificate, series).to_frame()

    def save_evidence(self, certificate: Thing, file: str | PathLike[str]) -> None:
        """Write the evidence for `ergocert verify`: as Parquet if the name ends in .parquet, and otherwise as CSV."""
        self._evidence(certificate).write(file)
