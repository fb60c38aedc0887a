"""The one place where Numba is configured.

Kernels release the GIL and run on the engine's threads; Numba's own thread pools are never used,
because they break under concurrent callers and after a fork. Kernels do not allocate: the caller
owns all memory. That lets them compile without reference counting, which otherwise costs two
atomic operations for each array that a helper is handed.
"""

import gc
import hashlib
import pickle
import re
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from orework import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# The folder, in the package that Spark's executors get, with the driver's compiled kernels.
SHIPPED = "compiled"

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_COMPILER = "orework-compiler"
_POLL_SECONDS = 0.05
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_IMPORT = re.compile(r"^from (orework[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = _DiskCache(function.__module__, function.__qualname__)
    if not numba.config.DISABLE_JIT:
        compiled.compile = partial(_compile_aside, compiled.compile)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, and cached with its caller."""
    return _helper(function, forceinline=True)


def subroutine(function: Function) -> Function:
    """Like `inlined`, for a function too large to be worth inlining."""
    return _helper(function, forceinline=False)


def cache_folder() -> Path:
    """Where compiled kernels are kept: under `NUMBA_CACHE_DIR`, or else the user's cache."""
    root = Path(numba.config.CACHE_DIR) if numba.config.CACHE_DIR else user_cache_path()
    return root / "orework"


def newest_cached(most_bytes: int) -> Iterator[tuple[str, bytes]]:
    """The name and content of the cache's newest files. Older ones are mostly of old versions."""
    with suppress(OSError):
        for path in sorted(cache_folder().glob("*.bin"), key=lambda it: -it.stat().st_mtime):
            if (most_bytes := most_bytes - len(content := path.read_bytes())) < 0:
                return
            yield path.name, content


def _helper(function: Function, *, forceinline: bool) -> Function:
    options = _OPTIONS | {"forceinline": forceinline, "pipeline_class": _HelperCompiler}
    return cast(Function, numba.extending.register_jitable(**options)(function))


class _HelperCompiler(Compiler):  # type: ignore[misc]
    """Numba's compiler, writing to a `_HelperLibrary`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds a helper as plain LLVM IR, which is optimised only as part of a kernel.

    Numba would optimise each helper and make machine code of it, and do both again in each caller
    up to the kernel. Python never calls a helper, so that work is lost.
    """

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile_aside(compile_here: Callable[[Any], Any], signature: Any) -> Any:
    """Compile on a thread that the caller can walk away from.

    LLVM cannot be interrupted for seconds on end, and a `KeyboardInterrupt` within Numba may be
    swallowed or leave it half set up. An abandoned kernel is still finished and cached.
    """
    if threading.current_thread().name == _COMPILER:  # One kernel calls another.
        return compile_here(signature)
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            with _without_collections():
                compiled = compile_here(signature)
            outcome.set_result(compiled)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[work], name=_COMPILER, daemon=True).start()
    while not wait([outcome], _POLL_SECONDS).done:
        progress.stop_if_cancelled()
    return outcome.result()


@contextmanager
def _without_collections() -> Iterator[None]:
    """Compiling makes millions of objects, and to search them for garbage takes an eighth of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _DiskCache(NullCache):  # type: ignore[misc]
    """Keeps each compiled signature in a file of its own.

    Numba's cache watches only the file that defines a kernel, so it serves stale code after a
    helper elsewhere has changed, and two processes can mix up the entries of its shared index.
    Here a file's name is a hash of everything that shapes the code, and it appears whole or not
    at all. It begins with a checksum, since damaged machine code would crash every later run. A
    cache that is damaged, or cannot be read or written, costs only the time to compile.
    """

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's cache would now refresh the context, which imports all that compiling needs and
        # takes longer than a small job. Code that never allocates can be loaded without.
        path = self._path(signature, context.codegen())
        for file in (path, files("orework") / SHIPPED / path.name):
            with suppress(OSError):
                content = file.read_bytes()
                checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == _checksum(path, pickled):
                    return CompileResult._rebuild(context, *pickle.loads(pickled))
        progress.listener().compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                pickled = dumps(compiled._reduce())
                draft.write_bytes(_checksum(path, pickled) + pickled)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = EXTENSION_SUFFIXES[0], numba.__version__, llvmlite.__version__
        machine = codegen.magic_tuple(), versions, numba.config.BOUNDSCHECK, numba.config.OPT
        shape = _source_digest(self._module), str(signature), machine
        key = hashlib.sha256(repr(shape).encode()).hexdigest()[:24]
        return cache_folder() / f"{self._module}.{self._name}-{key}.bin"


def _checksum(path: Path, pickled: bytes) -> bytes:
    """The name is part of it, so that one kernel's file cannot stand in for another's."""
    return hashlib.sha256(path.name.encode() + pickled).digest()


@cache
def _source_digest(module: str) -> str:
    """A hash of a module's source, and of each module of kernels that it imports, however far."""
    source = sys.modules[module].__loader__.get_source(module)  # type: ignore[union-attr]
    digest = hashlib.sha256(source.encode())
    for origin, names in _IMPORT.findall(source):
        for imported in (origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))):
            if "kernels" in imported.split(".") and imported in sys.modules:
                digest.update(_source_digest(imported).encode())
    return digest.hexdigest()
