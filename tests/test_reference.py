"""The generated reference pages and the stub for editors agree with the source."""

import ast
import inspect
import runpy
from pathlib import Path

import cocoeval_lite as cl

ROOT = Path(__file__).parent.parent


def test_generated_files_are_up_to_date():
    generated = runpy.run_path(str(ROOT / "tools" / "reference.py"))["generated"]()
    stale = [path.name for path, text in generated.items() if path.read_text("utf-8") != text]
    assert not stale, "Run: python tools/reference.py"


def test_the_pages_have_whole_types_and_attributes_in_capitals():
    assert "`str` or `Sequence[str or int]`" in (ROOT / "docs" / "options.md").read_text("utf-8")
    assert "\n- `AP`\n" in (ROOT / "docs" / "api.md").read_text("utf-8")


def test_an_editor_sees_every_name_and_every_keyword_with_its_type_and_default():
    stub = ast.parse((ROOT / "cocoeval_lite" / "__init__.pyi").read_bytes())
    defined = {node.name: node for node in stub.body if hasattr(node, "name")}
    imported = {alias.asname for node in stub.body for alias in getattr(node, "names", ())}
    assert set(cl.__all__) <= {*defined, *imported}
    assert {"evaluate", "compare", "load_ground_truth", "load_predictions", "Evaluator"} <= {
        *defined
    }
    for name, node in defined.items():
        arguments = (node.body[-1] if isinstance(node, ast.ClassDef) else node).args
        assert {
            argument.arg: (ast.unparse(argument.annotation), ast.literal_eval(default))
            for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        } == {
            parameter.name: (parameter.annotation, parameter.default)
            for parameter in inspect.signature(getattr(cl, name)).parameters.values()
            if parameter.kind is parameter.KEYWORD_ONLY
        }
