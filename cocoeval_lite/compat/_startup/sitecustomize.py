"""`cocoeval-lite run` puts this folder on PYTHONPATH, so each Python that it starts runs this.

The drop-in is installed when pycocotools or faster-coco-eval is first asked for, and no sooner: a
script must be free to set up its environment before numpy loads.
"""

import importlib.util
import os
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


class InstallingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        # A script may start the Python of another environment, which is left as it is.
        if importlib.util.find_spec("cocoeval_lite"):
            from cocoeval_lite.compat._install import install

            install()


class Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if finder := first_finder_of(name):
            return finder.find_spec(name)  # type: ignore[no-any-return]
        spec = PathFinder.find_spec(name) if name == "pycocotools" else None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = InstallingLoader(name, spec.loader.path)
        return spec

    def find_distributions(self, context: Any = None) -> Any:
        finder = first_finder_of((getattr(context, "name", None) or "").replace("-", "_"))
        return finder.find_distributions(context) if finder else ()


def first_finder_of(name: str) -> Any:
    """The stand-in's finder, if faster-coco-eval is asked for before the drop-in is installed."""
    is_first = name == "faster_coco_eval" and "cocoeval_lite.compat" not in sys.modules
    if is_first and importlib.util.find_spec("cocoeval_lite"):
        # This imports pycocotools, and so installs the drop-in.
        from cocoeval_lite.compat._faster_names import FINDER

        return FINDER
    return None


def run_hidden_namesake() -> None:
    """The environment may have a sitecustomize of its own."""
    spec = PathFinder.find_spec(__name__)
    if spec is not None and spec.loader is not None:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    sys.path.remove(os.path.dirname(__file__))  # noqa: PTH120 (pathlib is slow to import)
    sys.meta_path.insert(0, Finder())
    run_hidden_namesake()
