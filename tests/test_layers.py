"""Imports run one way, and the calculator starts without the heavy libraries."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import fusionerr

PACKAGE = Path(fusionerr.__file__).parent
# From the top down. Parts on one line may not import each other, but for the first two lines.
LAYERS = [
    {"__main__", "cli", "plot", "experiments"},
    {"analysis", "combiners"},
    {"__init__", "extend", "verbs"},
    {"formulas", "simulation"},
    {"pairs"},
    {"models", "rules"},
    {"symbolic"},
    {"special"},
    {"arguments", "display", "extras", "symbols", "migrations"},
    {"exceptions"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, part, *_ in (f"{name}.__init__".split(".") for name in names):
            if package == "fusionerr":
                yield part if part in DEPTH or part.startswith("_") else "__init__"


def test_no_part_imports_one_above_or_beside_it():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        depth = DEPTH.get(own, len(LAYERS))
        for part in set(imported_parts(path)) - {own} if own != "__init__" else ():
            other = DEPTH.get(part, len(LAYERS))
            if other < depth or (other == depth and 2 <= depth < len(LAYERS)):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {part}")
    assert wrong == []


def test_symbolic_and_special_have_no_circle_and_their_cores_know_no_family():
    for part in ("symbolic", "special"):
        graph = {}
        for path in (PACKAGE / part).rglob("[!_]*.py"):
            own = ".".join(("fusionerr", *path.relative_to(PACKAGE).with_suffix("").parts))
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
            graph[own] = {node.module for node in imports}
            graph[own] |= {f"{node.module}.{name.name}" for node in imports for name in node.names}
        graphlib.TopologicalSorter(graph).prepare()
        core = {module for module in graph if ".core." in module}
        assert core
        assert not set().union(*map(graph.get, core)) & (graph.keys() - core)


def test_the_calculator_loads_no_heavy_library():
    code = (
        "import sys, fusionerr as fe; fe.compare(fe.Normal(0.6, 0.3, 8));"
        "print(*{'matplotlib', 'scipy.stats', 'pandas', 'sklearn', 'rich'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == ""
