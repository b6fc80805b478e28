"""Write what follows from the source: two pages of the manual, and the stub that editors read.

Run `python tools/reference.py` after changing an option, a public name or its docstring.
tests/test_reference.py fails until then.
"""

import ast
import inspect
import re
import textwrap
from collections import ChainMap
from itertools import groupby
from pathlib import Path

import cocoeval_lite as cl
from cocoeval_lite import integrations, plots
from cocoeval_lite._data.options import OPTIONS, flag_of
from cocoeval_lite._data.signatures import OPTIONS_HEADING
from cocoeval_lite.integrations import transformers, ultralytics

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Written by tools/reference.py. Edit the source, and run that."
WIDTH = 100
OPAQUE = (cl.GroundTruth, cl.Predictions)  # Only what their docstrings name is public.
MADE_BY_USERS = (cl.Evaluator, cl.PanopticEvaluator, cl.SemanticEvaluator)


def generated():
    return {
        ROOT / "docs" / "options.md": options_page(),
        ROOT / "docs" / "api.md": api_page(),
        ROOT / "cocoeval_lite" / "__init__.pyi": stub(),
    }


def options_page():
    takers = {name: getattr(cl, name) for name in cl.__all__ if takes_options(getattr(cl, name))}
    parts = [
        f"<!-- {NOTICE} -->\n\n# Options",
        "Each is a flag of the commands that score objects, and a keyword of the\n"
        "[functions](api.md) named beside it. Where the default is `None`, the protocol or the\n"
        "files decide. `cocoeval-lite COMMAND --help` also lists a command's own flags, such as\n"
        "`--threads` and `--json`.",
    ]
    groups = list(dict.fromkeys(option.group for option in OPTIONS.values()))
    in_order = sorted(OPTIONS.values(), key=lambda option: groups.index(option.group))
    for group, options in groupby(in_order, lambda option: option.group):
        rows = ["| Flag | Keyword | Meaning | Taken by |", "|---|---|---|---|"]
        for option in options:
            kind, name = option.kind, option.name
            flag = f"{flag_of(name)} {'NAME' if kind.choices else kind.metavar or ''}".strip()
            types = " or ".join(f"`{one}`" for one in alternatives(kind.annotation))
            choices = f" One of `{'`, `'.join(kind.choices())}`." if kind.choices else ""
            taken_by = [f"`{label}`" for label, taker in takers.items() if name in listed(taker)]
            cells = f"`{flag}`", f"`{name}={shown(kind.default)}`: {types}", option.help + choices
            rows.append(f"| {' | '.join(cells)} | {', '.join(taken_by)} |")
        parts += [f"## {group}", "\n".join(rows)]
    return "\n\n".join(parts) + "\n"


def alternatives(annotation):
    """The members of a union. One inside brackets has "or", since a bar would end the cell."""
    outer = re.split(r" \| (?![^\[]*\])", annotation)
    return [one.replace(" | ", " or ") for one in outer]


def api_page():
    values = [getattr(cl, name) for name in cl.__all__]
    parts = [
        f"<!-- {NOTICE} -->\n\n# Python API",
        "These names are in `cocoeval_lite`, and stay supported. [Options](options.md) explains\n"
        "the shared keywords, and [Migration](migration.md) has the pycocotools drop-in.",
        "## Functions",
    ]
    for function in filter(inspect.isfunction, values):
        parts += [f"### {function.__name__}", *described(function.__name__, function)]
    parts.append("## Classes")
    for kind in filter(inspect.isclass, values):
        parts.append(f"### {kind.__name__}")
        parts += described(kind.__name__, kind) if kind in MADE_BY_USERS else [summary(kind)]
        parts += [] if kind in OPAQUE else members(kind)
    parts += ["## Plots", f"In `cocoeval_lite.plots`. {summary(plots)}"]
    for name in plots.__all__:
        parts += [f"### plots.{name}", *described(name, getattr(plots, name))]
    parts += ["## Integrations", "[Frameworks](frameworks.md) has a recipe for each."]
    for module in (integrations, transformers, ultralytics):
        home = module.__name__.removeprefix("cocoeval_lite.")
        for name in module.__all__:
            parts += [f"### {home}.{name}", *described(name, getattr(module, name))]
    parts += metric_class()
    return "\n\n".join(filter(None, parts)) + "\n"


def metric_class():
    """From its source, since importing it takes torch. Its other methods are torchmetrics'."""
    source = Path(integrations.__file__).with_name("torchmetrics.py").read_bytes()
    (kind,) = (node for node in ast.parse(source).body if isinstance(node, ast.ClassDef))
    (result,) = (node for node in kind.body if getattr(node, "name", "") == "result")
    arguments = ast.unparse(result.args).removeprefix("self, ").replace("=", " = ")
    return [
        f"### integrations.torchmetrics.{kind.name}",
        ast.get_docstring(kind),
        f"#### {kind.name}.result",
        f"```py\nresult({arguments}) -> {ast.unparse(result.returns)}\n```",
        ast.get_docstring(result),
    ]


def members(kind):
    """Attributes with their types, and then methods."""
    source = inspect.getsource(kind)
    types = dict(
        re.findall(r"^(?: {4}| {8}self\.)([a-z]\w*): ([^=#\n]*[^=#,\s])(?: =|  #|$)", source, re.M)
    )
    assigned = " ".join(re.findall(r"^ {8}(self\.[\w., ]+) = ", source, re.M))
    lines = [f"- `{name}: {type_}`" for name, type_ in types.items()]
    untyped = dict.fromkeys(re.findall(r"self\.([A-Za-z]\w*)", assigned))
    lines += [f"- `{name}`" for name in untyped if name not in types]
    methods = []
    ours = [base for base in kind.__mro__ if base.__module__.startswith(cl.__name__)]
    for name, member in ChainMap(*map(vars, ours)).items():
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        if name.startswith("_"):
            continue
        if getter:
            meaning = " ".join(summary(getter).split())
            lines.append(f"- `{name}: {getter.__annotations__['return']}` {meaning}".strip())
        elif inspect.isfunction(member):
            methods += [f"#### {kind.__name__}.{name}", *described(name, member)]
    return ["\n".join(lines), *methods]


def described(name, function):
    # Not marked as Python, since the manual's Python is run.
    return [f"```py\n{call(name, function)}\n```", summary(function)]


def stub():
    imports, definitions = {}, []
    for name, home in cl._HOMES.items():
        value, alias = getattr(cl, name), name
        if takes_options(value):
            doc = (
                f'"""{summary(value)}\n"""' if "\n" in summary(value) else f'"""{summary(value)}"""'
            )
            if inspect.isfunction(value):
                definitions.append(f"{call(f'def {name}', value)}:\n{indented(doc)}")
                continue
            alias, made = f"_{name}", call("def __init__", value.__init__, keep_self=True)
            definitions.append(f"class {name}({alias}):\n{indented(doc)}\n\n{indented(made)}: ...")
        imports[home, name] = f"from cocoeval_lite.{home} import {name} as {alias}"
    imports["_data.option_kinds", ""] = "from cocoeval_lite._data.option_kinds import PathLike"
    head = [
        f"# {NOTICE}\n",
        "from collections.abc import Mapping, Sequence\nfrom typing import Any\n",
        *(line for _, line in sorted(imports.items())),
        "\n__version__: str",
    ]
    return "\n\n".join(["\n".join(head), *definitions]) + "\n"


def takes_options(value):
    return "__signature__" in vars(value.__init__ if value in MADE_BY_USERS else value)


def listed(taker):
    return inspect.signature(taker).parameters


def call(name, function, keep_self=False):
    """A signature, on one line if it fits. Annotations are text, as the source has them."""
    signature, words = inspect.signature(function), []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(w[0] == "*" for w in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}
        word = stars.get(parameter.kind, "") + parameter.name
        if parameter.annotation is not parameter.empty:
            word += f": {parameter.annotation}"
        if parameter.default is not parameter.empty:
            word += f" = {shown(parameter.default)}"
        if word != "self" or keep_self:
            words.append(word)
    result = "" if inspect.isclass(function) else f" -> {signature.return_annotation}"
    line = f"{name}({', '.join(words)}){result}"
    if len(line) < WIDTH:
        return line
    return f"{name}(\n" + "".join(f"    {word},\n" for word in words) + f"){result}"


def summary(value):
    return inspect.cleandoc(value.__doc__ or "").partition(f"\n\n{OPTIONS_HEADING}")[0]


def shown(default):
    return repr(default).replace("'", '"')


def indented(text):
    return textwrap.indent(text, "    ")


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
