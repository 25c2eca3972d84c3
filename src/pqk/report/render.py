"""A report, and the templates that make its page."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pqk import __version__
from pqk.analysis.verdict import Verdict
from pqk.analysis.wording import capitalised, metric_name, p_text, score_text, setting_text

HEADLINES = {
    "quantum_better": "The quantum model is better",
    "classical_better": "A classical model is better",
    "no_clear_difference": "No clear difference",
}


@dataclass(frozen=True)
class Report:
    """A page that needs no other file, and its figures as PNG files by name."""

    html: str
    figures: dict[str, bytes]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pqk.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        score=score_text,
        setting=setting_text,
        metric=metric_name,
        p_value=p_text,
        capitalised=capitalised,
        count="{:,}".format,
        base64=lambda content: b64encode(content).decode(),
    )
    return environment


def render(
    template: str, verdict: Verdict, figures: Mapping[str, bytes], command: str, **values: Any
) -> Report:
    html = (
        _environment()
        .get_template(template)
        .render(
            verdict=verdict,
            headline="Collapsed projections" if verdict.collapsed else HEADLINES[verdict.code],
            figures=figures,
            command=command,
            version=__version__,
            **values,
        )
    )
    return Report(html, dict(figures))
