"""Finding the files that make up a user's own model or metric, without running them."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}


def is_builtin(module: str) -> bool:
    return _top(module) == "recsweep"


def source_files(code: object) -> dict[str, Path]:
    """By module: the files of a function, or of a class and its bases, and all that they import from beside them.

    Beside an installed package lies every other library, so there only its own modules count. An installed function
    is taken for a library's, and has none.
    """
    files: dict[str, Path] = {}

    def visit(module: str, path: Path, root: Path) -> None:
        if module in files:
            return
        files[module] = path
        for name in _imports(module, path):
            nearby = _top(name) == _top(module) or not _INSTALLED.intersection(root.parts)
            if nearby and not is_builtin(name) and (found := _file_of(name, root)):
                visit(name, found, root)

    is_class = isinstance(code, type)
    for base in getattr(code, "__mro__", [code] if code else []):
        module = base.__module__
        is_library = is_builtin(module) or _top(module) in ("pydantic", *sys.stdlib_module_names)
        path = None if is_library else loaded_from(module)
        if path and (is_class or not _INSTALLED.intersection(path.parts)):
            own_place = path.parent if path.stem == "__init__" else path
            visit(module, path, root=own_place.parents[module.count(".")])
    return files


def loaded_from(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).absolute() if file and Path(file).is_file() else None


def _top(module: str) -> str:
    return module.partition(".")[0]


def _file_of(module: str, root: Path) -> Path | None:
    place = root.joinpath(*module.split("."))
    return next((path for path in (place / "__init__.py", place.with_suffix(".py")) if path.is_file()), None)


def _imports(module: str, path: Path) -> Iterator[str]:
    """Every name that may be a module which this one imports, in its functions too, and their packages."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = [module]
    with suppress(SyntaxError, ValueError, ImportError):  # importing it reports the fault
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{origin}.{alias.name}" for alias in node.names]
    for name in names:
        while name:
            yield name
            name = name.rpartition(".")[0]
