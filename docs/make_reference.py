"""Write reference.md from the public names' signatures and docstrings. A test holds it current."""

import inspect
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# API reference

Every public name. `help(name)` has the whole docstring, and [Commands](commands.md) has the shell. `python docs/make_reference.py` writes this page.
"""  # noqa: E501
MODULES = {
    "rarebird": "[Getting started](getting-started.md), [the papers' methods](methods.md) and "
    "[comparing methods](compare.md) show these in use.",
    "rarebird.baselines": "See [Baselines](baselines.md).",
    "rarebird.report": "See [the report](report.md).",
    "rarebird.distributed": "Needs the extra `dask`. See [Dask](dask.md).",
    "rarebird.longtail": "Needs the extra `longtail`. See [Long-tailed images](longtail.md).",
}


def parameters(function):
    signature = inspect.signature(function)
    bare = []
    for parameter in signature.parameters.values():
        plain = isinstance(parameter.default, str | int | float | tuple | None)
        default = parameter.default if plain or parameter.default is parameter.empty else ...
        bare.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def entry(name, value):
    if not callable(value):
        return f"- **`{name}`**: {', '.join(f'`{key}`' for key in value)}."
    summary = " ".join(inspect.getdoc(value).partition("\n\n")[0].split())
    return f"- **`{name}`**`{parameters(value)}`. {summary}"


def page():
    parts = [HEAD]
    for path, note in MODULES.items():
        module = import_module(path)
        entries = (entry(name, getattr(module, name)) for name in sorted(module.__all__))
        parts.append(f"## `{path}`\n\n{note}\n\n" + "\n".join(entries) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
