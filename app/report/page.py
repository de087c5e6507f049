"""The one function that renders a report, for its team and for a shared link alike."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.phrases import about, upper

_templates = Environment(loader=PackageLoader("ergocert.app.report", "."), autoescape=True, undefined=StrictUndefined)


def render(certificate: Certificate) -> str:
    return _templates.get_template("report.html").render(certificate=certificate, about=about, upper=upper)
