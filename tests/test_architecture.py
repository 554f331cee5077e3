import ast
from pathlib import Path

import ridgeseg

# Each may import only those before it.
LAYERS = (
    *(
        "errors",
        "arrays",
        "blocks",
        "compiling",
        "columns",
        "storage",
        "pictures",
        "images",
        "catalog",
        "methods",
        "models",
    ),
    *("evaluation", "analysis", "synthetic", "regions", "api", "batch", "runs", "stages", "training"),
    *("minutiae", "export", "report", "review", "commands", "cli", "__main__", "__init__"),
)


def imports():
    package = Path(ridgeseg.__file__).parent
    for file in package.rglob("*.py"):
        layer = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((layer, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((layer, [*node.module.split("."), alias.name]) for alias in node.names)


def test_imports_run_one_way():
    ours = {
        (layer, name[1])
        for layer, name in imports()
        if name[0] == "ridgeseg" and name[1:2] and name[1] in LAYERS
    }
    assert len(ours) > 30
    assert not [(user, used) for user, used in ours if LAYERS.index(used) > LAYERS.index(user)]


def test_methods_know_nothing_of_batches_or_files():
    used = {part for layer, name in imports() if layer == "methods" for part in name[:2]}
    assert not used & {"dask", "distributed", "pyarrow", "typer", "pathlib", "storage", "catalog", "torch"}
