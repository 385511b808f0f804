"""How a recording learns of forks, exits, and the names of threads and workers.

No hook leaves a frame on the stack, so tracebacks are as they would be without them.
"""

from __future__ import annotations

import os
import sys

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# For each module: a class, the method that it looks up first in a new thread or process, and whom
# to tell the new one's name.
_STARTERS: dict[str, tuple[str, str, Callable[[str], None]]] = {
    "threading": ("Thread", "_bootstrap_inner", _native.thread_starts),
    "multiprocessing.process": ("BaseProcess", "_bootstrap", _native.process_starts),
}

_installed = False
_thread_listeners: list[Callable[[Any], object]] = []


def call_in_new_threads(listener: Callable[[Any], object]) -> None:
    """Have each new thread call `listener` with its Thread. `threading` is already imported."""
    _thread_listeners.append(listener)
    _watch_starts(sys.modules["threading"])


def set_environment(settings: Mapping[str, str | None]) -> None:
    for key, value in settings.items():
        if value is None:
            os.environ.pop(key, None)
        else:
            os.environ[key] = value


def join() -> str | None:
    """Record this process if it is in a run, and return the run's folder."""
    global _installed
    folder = None
    if os.getpid() != _helper_pid:
        folder = _native.join()
        set_environment({"STEPSCOPE_DIR": folder})  # os.environ is a copy that C cannot update.
        if folder is None:
            return None
        _label_running_threads()
    if not _installed:
        _installed = True
        _install()
    return folder


def _is_multiprocessing_helper() -> bool:
    """Whether this is a fork server or resource tracker: they only wait, and outlive the job."""
    if sys.argv[:1] != ["-c"]:
        return False
    try:
        with open("/proc/self/cmdline", "rb") as file:
            command = file.read(4096)
    except OSError:
        return False
    return any(
        b"from multiprocessing.%s import main" % helper in command
        for helper in (b"forkserver", b"resource_tracker")
    )


_helper_pid = os.getpid() if _is_multiprocessing_helper() else None


def _label_running_threads() -> None:
    if "threading" in sys.modules:
        for thread in sys.modules["threading"].enumerate():
            _native.label_thread(getattr(thread, "native_id", None) or 0, thread.name)


def _install() -> None:
    if sys.version_info >= (3, 12):
        os.register_at_fork(
            before=_native.before_fork, after_in_parent=lambda: _native.after_fork(False)
        )
    os.register_at_fork(after_in_child=_in_forked_child)
    os._exit = _native._exit  # How multiprocessing ends its workers; it skips atexit.
    for name in [name for name in _STARTERS if name in sys.modules]:
        _watch_starts(sys.modules[name])
    if _STARTERS:
        sys.meta_path.insert(0, _ImportWatcher())


def _in_forked_child() -> None:
    if sys.version_info >= (3, 12):
        _native.after_fork(True)
    caller = sys._getframe().f_back
    # subprocess forks this way only to run a preexec_fn, and then an exec follows at once.
    if caller is None or caller.f_code.co_name != "_execute_child":
        _native.join()


class _Starter:
    """Stands in for a method, and reports the object's name when the method is looked up."""

    def __init__(self, method: Any, report: Callable[[str], None]) -> None:
        self._method = method
        self._report = report

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is not None:
            self._report(str(instance.name))
            for listener in _thread_listeners if self._report is _native.thread_starts else ():
                listener(instance)
        return self._method.__get__(instance, owner)


def _watch_starts(module: ModuleType) -> None:
    if module.__name__ not in _STARTERS:
        return
    owner, method, report = _STARTERS.pop(module.__name__)
    cls = getattr(module, owner, None)
    if cls is not None and method in vars(cls):
        setattr(cls, method, _Starter(vars(cls)[method], report))


class _ImportWatcher:
    """Waits for the job to import the modules in _STARTERS, rather than importing them for it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _STARTERS:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", None) != name:  # It is shared between modules: leave it be.
            return spec

        def exec_module(module: ModuleType) -> None:
            del loader.exec_module
            loader.exec_module(module)
            _watch_starts(module)
            if not _STARTERS:  # A new list, since another thread may be going through the old.
                sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

        loader.exec_module = exec_module
        return spec
