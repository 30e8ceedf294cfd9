"""The Jinja environments of the reports. Each escapes every value in its own way unless told not to."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

from gate.escape import cut, one_line
from gate.reports import explain, sections, trends

TEMPLATES = Path(__file__).parent / "templates"


def environment(finalize: Callable[[Any], Any], **filters: Callable[..., Any]) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=finalize,
        trim_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    made.filters |= {"grouped": "{:,}".format, **filters}
    words = (cut, one_line, sections.number, explain.details, explain.headline, explain.name_of, explain.place_of)
    made.globals.update(
        {function.__name__: function for function in (*words, explain.trials_line, sections.when)}, trends=trends
    )
    return made
