"""This module renders the pages' HTML from their templates."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(loader=PackageLoader("ergocert.app.web", "."), autoescape=True, undefined=StrictUndefined)


def render(name: str, **values: object) -> str:
    """Render the template `name` with these values, which are escaped."""
    return _templates.get_template(name).render(values)
