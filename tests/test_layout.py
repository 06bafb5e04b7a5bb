"""Each package imports only from those below it."""

import ast

FRONT_ENDS = {"cli", "estimators", "playground", "course", "checks"}
LAYERS = [
    {"__init__", "__main__"},
    FRONT_ENDS,
    *({name} for name in "pipelines report evaluation keras_fit training model model_selection preprocessing".split()),
    *({name} for name in ["datasets", "images", "io", "parsing", "recipes", "utils"]),
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def iterate_imports(project_root):
    """Yield each top-level package with a module that it imports, also inside a function."""
    for path in (project_root / "denselab").rglob("*.py"):
        package = path.relative_to(project_root / "denselab").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((package, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((package, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_run_one_way(project_root):
    imports = iterate_imports(project_root)
    edges = {(package, module.split(".")[1]) for package, module in imports if module.startswith("denselab.")}
    assert len(edges) > 60
    upward = {(source, target) for source, target in edges if source != target and DEPTH[target] <= DEPTH[source]}
    assert upward == {("cli", "playground"), ("cli", "course")}  # which the command line launches


def test_only_training_imports_tensorflow(project_root):
    imports = iterate_imports(project_root)
    packages = {package for package, module in imports if module.split(".")[0] in ("tensorflow", "keras")}
    assert packages == {"training", "estimators"}  # the estimators name Keras in annotations
