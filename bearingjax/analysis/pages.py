"""Self-contained HTML pages, from the templates beside this file."""

from pathlib import Path
from typing import Any

import jinja2

from bearingjax.analysis.formats import write_text


def write_page(path: Path, template: str, **fields: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bearingjax.analysis", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(path, environment.get_template(template).render(fields))
