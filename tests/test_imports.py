"""No module imports itself by way of others, even inside a function."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import avsal

SOURCE = Path(avsal.__file__).parents[1]
FILES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (SOURCE / "avsal").rglob("*.py")
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield submodule if (submodule := f"{node.module}.{alias.name}") in FILES else node.module


def test_there_is_no_import_circle():
    imports = {name: set(imported_by(path)) & FILES.keys() for name, path in FILES.items()}
    assert "avsal.store.hdf5" in imports["avsal.store.saliency"]
    assert len(list(TopologicalSorter(imports).static_order())) == len(FILES)  # a circle raises
