"""The pages' HTML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(loader=PackageLoader("ergocert.app.web", "."), autoescape=True, undefined=StrictUndefined)


def render(name: str, **values: object) -> str:
    return _templates.get_template(name).render(values)
