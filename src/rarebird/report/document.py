"""A finished page, and the rendering that all pages share."""

import base64
import hashlib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rarebird._wording import counted, metric_name
from rarebird.data.atomic import PathLike, atomic_path
from rarebird.report import wording

_LONG_WORD = 14


@dataclass(frozen=True)
class Report:
    """One self-contained HTML page. A notebook shows it when it is a cell's result."""

    title: str
    html: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the page. A failure leaves any old file whole."""
        with atomic_path(path) as temporary:
            temporary.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's style and script away from the notebook's own.
        frame = Markup(
            '<iframe sandbox="allow-scripts" title="{}" srcdoc="{}" '
            'style="width: 100%; height: 760px; border: 0"></iframe>'
        )
        return str(frame.format(self.title, self.html))


def render(template: str, title: str, script: str | None = None, **values: Any) -> Report:
    """Fill a template that extends base.html. `script` names the one script that may run."""
    code = (files("rarebird.report") / "templates" / script).read_text("utf-8") if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    title = wording.shorten(title, 160)
    page = _environment().get_template(template)
    return Report(title, page.render(title=title, script=Markup(code), digest=digest, **values))


def _users_text(value: object, width: int = 60) -> Markup:
    """Isolate a user's text, so that a right-to-left name cannot reorder the words around it."""
    text = wording.shorten(value, width)
    # In a tight table only long words may break, or numbers would be split too.
    has_long_word = any(len(word) > _LONG_WORD for word in text.split())
    return Markup('<bdi class="long">{}</bdi>' if has_long_word else "<bdi>{}</bdi>").format(text)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rarebird.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        text=_users_text,
        percent=wording.percent,
        count=counted,
        metric_name=metric_name,
        metric_value=wording.metric_value,
        gap=wording.gap,
        goal_in_words=wording.goal_in_words,
    )
    return environment
