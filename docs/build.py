"""Remake the API page and the README's picture: `python docs/build.py`."""

import inspect
import re
import textwrap
from pathlib import Path

import jboot

DOCS = Path(__file__).parent


def signature(name, item):
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(item).parameters.values()
        if p.name != "self"
    ]
    return textwrap.fill(f"{name}{inspect.Signature(parameters)}", 96, subsequent_indent="    ")


def markdown(docstring):
    text = re.sub(r"\n {8}(?=\S)", " ", docstring.partition(">>>")[0])
    text = re.sub(
        r"^ {4}(\w+): ",
        r"- `\1`: ",
        re.sub(r"^(Args|Attributes):\n", "", text, flags=re.M),
        flags=re.M,
    )
    example = "".join(docstring.partition(">>>")[1:])
    return "\n\n".join(filter(None, [text.strip(), example and f"```pycon\n{example}\n```"]))


def members(kind):
    for name, member in inspect.getmembers(kind):
        documented = isinstance(member, property) or inspect.isfunction(member)
        if documented and not name.startswith("_") and inspect.getdoc(member):
            call = signature(name, member) if callable(member) else name
            text = markdown(inspect.getdoc(member).partition(">>>")[0])
            yield f"- `{' '.join(call.split())}`: {textwrap.indent(text, '  ').strip()}"


def entry(name, item):
    yield f"### {name}"
    if inspect.isfunction(item):
        yield f"```\n{signature(name, item)}\n```"
    elif not inspect.isclass(item):
        yield f"```\n{name}({', '.join(item.parameters)}, weights=None)\n```"
    elif name.startswith("schemes.") or hasattr(item, "fit") or item is jboot.RunningSums:
        yield f"```\n{signature(name, item)}\n```"
    yield markdown(inspect.getdoc(item))
    if inspect.isclass(item) and not name.startswith("schemes."):
        yield "\n".join(members(item))


def api_page():
    parts = ["# API", "Made from the docstrings by `python docs/build.py`."]
    for module in (jboot, jboot.stats, jboot.schemes, jboot.ensemble, jboot.scipy):
        parts += [f"## {module.__name__}", module.__doc__]
        prefix = module.__name__.removeprefix("jboot." * (module is not jboot.scipy))
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            if not inspect.ismodule(item := getattr(module, name)):
                parts += entry(f"{prefix}.{name}", item)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    (DOCS / "api.md").write_text(api_page())
    example = {}
    exec(
        re.search(r"```python\n(.*?)```", (DOCS.parent / "README.md").read_text(), re.S)[1], example
    )
    example["result"].plot()[0].figure.savefig(DOCS / "example.png", dpi=110)
