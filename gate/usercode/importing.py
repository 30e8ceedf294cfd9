"""Importing a user's file or module."""

import importlib
import importlib.util
import os
import sys
import threading
from pathlib import Path
from types import ModuleType

from gate.errors import Invalid
from gate.usercode.calling import UserCodeError

_lock = threading.RLock()
_roots: set[Path] = set()
"""The folders that were put on the import path."""
_sources: dict[Path, tuple[bytes, ModuleType]] = {}
"""The files that were run, as they were then."""


def import_code(name: str, folder: Path | None) -> ModuleType:
    """Import `app.py` or `shop.app`, starting from `folder` if given. Raises Invalid, with the user's file and line."""
    path = Path(folder or "", name)
    if name.endswith(".py") and not path.is_file():
        raise Invalid(f"there is no file {path.as_posix()}", code="not_found")
    with _lock:
        try:
            if folder:
                _look_first_in(Path(os.path.abspath(folder)))
            return _import_file(Path(os.path.abspath(path))) if name.endswith(".py") else importlib.import_module(name)
        except (Exception, SystemExit) as cause:
            error = UserCodeError(cause)
    file, line = (error.file, error.line or 0) if os.path.isfile(error.file) else ("", 0)
    raise Invalid(f"{name} cannot be imported: {error.what}", code="user_code", file=file, line=line)


def _import_file(path: Path) -> ModuleType:
    """Import it under the name that its neighbours know it by, so that an agent and its checks share its state."""
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    _look_first_in(root)
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if package := name.rpartition(".")[0]:
        importlib.import_module(package)
    source, (earlier_source, earlier) = path.read_bytes(), _sources.get(path, (None, None))
    holder = sys.modules.get(name)
    if earlier and earlier_source == source and _file_of(sys.modules.get(earlier.__name__)) == path:
        return sys.modules[earlier.__name__]
    if holder and _file_of(holder) == path and holder is not earlier:
        return holder
    if (holder and _file_of(holder) != path) or name in sys.stdlib_module_names:
        name = f"gate_user_{len(_sources)}_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the source, since byte code goes stale when a file is edited twice in a second.
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    _sources[path] = source, module
    return module


def _look_first_in(root: Path) -> None:
    """Put a folder first on the import path, and forget the modules of the same names from an earlier run's folder."""
    own = {entry.removesuffix(".py") for entry in os.listdir(root)}
    for name, module in list(sys.modules.items()) if _roots - {root} else ():
        top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
        if top in own and str(file).startswith(tuple(str(other / top) for other in _roots - {root})):
            del sys.modules[name]
    _roots.add(root)
    sys.path[:] = [str(root), *(entry for entry in sys.path if entry != str(root))]
    importlib.invalidate_caches()


def _file_of(module: ModuleType | None) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None
