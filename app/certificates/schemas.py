"""What the routes of certificates take."""

from pydantic import Field

from ergocert.app.http.lists import LabelledQuery
from ergocert.core.certificate.entry import State


class CertificatesQuery(LabelledQuery):
    verdict: list[State] = Field(default=[], max_length=10, description="If repeated, any may match.")
