from graphlib import TopologicalSorter

import pytest


def test_no_module_is_in_an_import_circle():
    """lint-imports compares siblings, so it misses a circle through a package's `__init__`."""
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("cocoeval_lite", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # Sorting raises an error that names the circle, if there is one.
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100
