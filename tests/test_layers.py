"""The package's imports point one way, and only methods know of a method."""

import re
from pathlib import Path

import pytest

import erc_bench

PACKAGE = Path(erc_bench.__file__).parent
# A layer may import those below it.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"checks", "__init__"},
    {"training", "predictor"},
    {"conversation_state"},
    {"methods"},
    {"evaluation"},
    {"data"},
    {"devices", "quiet", "settings", "files"},
    {"dialogue", "errors"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


@pytest.fixture(scope="module")
def imports():
    """Pairs of a file and a module that it imports, both from the package's root."""
    return [
        (path.relative_to(PACKAGE).with_suffix("").as_posix(), module.replace(".", "/"))
        for path in PACKAGE.rglob("*.py")
        for module in re.findall(r"(?:from|import) erc_bench\.([\w.]+)", path.read_text("utf-8"))
    ]


def test_imports_point_one_way(imports):
    parts = {tuple(name.partition("/")[0] for name in pair) for pair in imports}
    assert ("training", "methods") in parts
    assert [(a, b) for a, b in parts if a != b and DEPTH[a] >= DEPTH[b]] == []


def test_no_other_part_imports_a_method(imports):
    own = ("methods/dialogxl", "methods/diarelay", "methods/baselines")
    outsiders = {file for file, module in imports if module.startswith(own)}
    # One names the classes that a saved model may be; the other gives toys a prompt's words.
    assert {file for file in outsiders if not file.startswith(own)} == {
        "methods/saving",
        "checks/toys",
    }
