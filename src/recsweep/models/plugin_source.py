"""Finding the source files of a plug-in model or metric, without running them."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, ModuleType
from weakref import WeakKeyDictionary

import psutil

from recsweep.errors import UserError

_INSTALLED = {"site-packages", "dist-packages"}
_first_seen: WeakKeyDictionary[ModuleType, tuple[ModuleSpec | None, bytes | None]] = WeakKeyDictionary()


def is_builtin(module: str) -> bool:
    """Tell whether a module or an import path is part of recsweep."""
    return _top(module) == "recsweep"


def source_files(code: object) -> dict[str, Path]:
    """Find, by module name, the files that define a function or a class and its bases, and their local imports.

    An installed package shares its folder with every other library, so only imports from the same package count for it.
    An installed function is assumed to belong to a library, and has no files.
    """
    files: dict[str, Path] = {}

    def visit(module: str, path: Path, root: Path) -> None:
        if module in files:
            return
        files[module] = path
        for name in _imports(module, path):
            nearby = _top(name) == _top(module) or not _INSTALLED.intersection(root.parts)
            if nearby and not is_builtin(name) and (imported := _file_of(name, root)):
                visit(name, imported, root)

    is_class = isinstance(code, type)
    for base in getattr(code, "__mro__", [code] if code else []):
        module = base.__module__
        is_library = is_builtin(module) or _top(module) in ("pydantic", *sys.stdlib_module_names)
        path = None if is_library else loaded_from(module)
        if path and (is_class or not _INSTALLED.intersection(path.parts)):
            location = path.parent if path.stem == "__init__" else path
            visit(module, path, root=location.parents[module.count(".")])
    return files


def loaded_from(module: str) -> Path | None:
    """Return the file from which a module was imported, or None if it has none."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).absolute() if file and Path(file).is_file() else None


def _top(module: str) -> str:
    return module.partition(".")[0]


def _file_of(module: str, root: Path) -> Path | None:
    location = root.joinpath(*module.split("."))
    return next((path for path in (location / "__init__.py", location.with_suffix(".py")) if path.is_file()), None)


def _imports(module: str, path: Path) -> Iterator[str]:
    """Yield every name that may be a module that this one imports, even inside a function, and their packages."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = [module]
    with suppress(SyntaxError, ValueError, ImportError):  # the error is reported when the module is imported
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


def running_source(module: str, path: Path) -> bytes:
    """Return the source of a plug-in's module, and raise UserError if this process runs another version of it."""
    source = path.read_bytes().replace(b"\r\n", b"\n")
    loaded = sys.modules.get(module)
    if loaded is None:
        return source
    spec, first = _first_seen.get(loaded, (None, None))
    if first is None or spec is not loaded.__spec__:  # a reload gives a module a new spec
        first = source if _was_compiled_from(loaded, path, source) else None
        _first_seen[loaded] = loaded.__spec__, first
    if first is None or (source != first and module != "__main__") or _is_shadowed(module, path):
        raise UserError(
            f"{path.name} has changed since this Python process imported it, so the old code would run. "
            "Restart the notebook's kernel, or the process, and run it again."
        )
    return first


def _was_compiled_from(module: ModuleType, path: Path, source: bytes) -> bool:
    """Tell whether a module's functions match its file. Only a file saved since this process began is compared."""
    if path.stat().st_mtime <= psutil.Process().create_time():
        return True
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    members = (member for owner in (module, *classes) for member in vars(owner).values())
    running = {each.__code__ for each in members if inspect.isfunction(each) and each.__code__.co_filename == str(path)}
    with suppress(SyntaxError):
        return running <= {*_code_objects(compile(source, path, "exec", dont_inherit=True))}
    return False


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _is_shadowed(module: str, path: Path) -> bool:
    """Tell whether importing the module now would find another file, as after a change of directory."""
    spec = None if "." in module or module == "__main__" else PathFinder.find_spec(module)
    return spec is not None and spec.origin is not None and Path(spec.origin).absolute() != path
