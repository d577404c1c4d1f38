"""The shape of the source, as docs/architecture.md states it."""

import ast
import re
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

import skerry

SOURCE = Path(skerry.__file__).parent
TREES = {str(path.relative_to(SOURCE)): ast.parse(path.read_text()) for path in sorted(SOURCE.rglob("*.py"))}


def imports(tree):
    """Every dotted name that a file imports, at its top or anywhere else."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_files_import_each_other():
    modules = {"skerry." + name.removesuffix(".py").replace("/", "."): tree for name, tree in TREES.items()}
    graph = nx.DiGraph(
        (module, target)
        for module, tree in modules.items()
        for name in imports(tree)
        for target in (name, name.rpartition(".")[0])
        if target in modules
    )
    assert graph.number_of_edges() > 500
    assert list(nx.simple_cycles(graph)) == []


def test_only_one_package_touches_mpi():
    users = {
        name
        for name, tree in TREES.items()
        if re.search(r"\bmpi4py\.MPI\b|import mpi4py|from mpi4py", ast.unparse(tree))
    }
    assert {Path(name).parent.name for name in users} == {"parallel"}


def test_only_one_file_touches_what_is_private_to_numba():
    private = re.compile(
        r"numba\.(core|np)\b|_nrt|\.nrt\b|\._cache\b|_can_compile|\.fndesc|\.call_conv|target_?context"
    )
    assert [name for name, tree in TREES.items() if private.search(ast.unparse(tree))] == ["jit/internals.py"]


def test_no_two_classes_share_a_name():
    classes = (node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(node.name.lstrip("_") for node in classes).items() if count > 1] == []


def public_functions(tree):
    """Each with its name and its documentation. That of a class serves for its `__init__`."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name.startswith("_"):
            continue
        if isinstance(node, ast.FunctionDef):
            yield node, node.name, ast.get_docstring(node) or ""
        for method in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(method, ast.FunctionDef) and (method.name == "__init__" or not method.name.startswith("_")):
                of_class = ast.get_docstring(node) if method.name == "__init__" else None
                yield method, f"{node.name}.{method.name}", f"{ast.get_docstring(method) or ''} {of_class or ''}"


def is_inherited(name):
    """Whether it is a method that a base class of ours declares, and so documents."""
    owner, _, method = name.partition(".")
    classes = {node.name: node for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)}
    bases = (
        [base.id for base in classes[owner].bases if isinstance(base, ast.Name) and base.id in classes]
        if method
        else []
    )
    return method != "__init__" and any(
        any(getattr(node, "name", None) == method for node in classes[base].body) or is_inherited(f"{base}.{method}")
        for base in bases
    )


def undocumented(tree):
    for function, name, text in public_functions(tree):
        arguments = function.args
        every = [*arguments.args, *arguments.kwonlyargs, *filter(None, [arguments.vararg, arguments.kwarg])]
        parameters = [each.arg for each in every if each.arg not in ("self", "cls")]
        missing = [each for each in parameters if not re.search(rf"`{each}\b|^\s*\**{each}:", text, re.MULTILINE)]
        if missing and not is_inherited(name):
            yield f"{name}({', '.join(missing)})"


# A command's options are documented by their help.
@pytest.mark.parametrize("name", [name for name in TREES if not name.startswith("cli/")])
def test_every_public_function_documents_each_parameter(name):
    assert list(undocumented(TREES[name])) == []


def test_an_undocumented_parameter_is_found():
    assert list(undocumented(ast.parse('def f(a, b):\n    """Of `a`."""'))) == ["f(b)"]
