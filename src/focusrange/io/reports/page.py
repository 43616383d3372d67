"""HTML pages that open offline. Every value is escaped, so users' text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from focusrange import __version__

TEMPLATES = Path(__file__).with_name("templates")


def write_page(path: Path, template: Path, /, **values: Any) -> None:
    """Render a Jinja template, which may start with `{% extends "base.html" %}`."""
    page = _compiled(template).render(version=__version__, **values)
    path.write_text(page, encoding="utf-8", errors="replace")


@cache
def _compiled(template: Path) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template.name)
