"""The decorators that compile kernels, with a cache that cannot go stale.

numba notices a change in a kernel's own file only, although it builds in the callees and constants of other files.
So each kernel's cached name carries a digest of every file of ours that its module imports, however indirectly.
"""

import ast
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile without the GIL, so that plain threads run it in parallel and a fork stays safe."""
    return _compile(function, fastmath=True)


def leaf(function: Function) -> Function:
    """A kernel that allocates nothing. It skips the atomic reference count that each row view would cost."""
    return _compile(function, fastmath=True, _nrt=False, forceinline=True)


def strict_kernel(function: Function) -> Function:
    """A kernel that may meet infinity, which fast maths assumes away."""
    return _compile(function)


def _compile(function: Function, **options: Any) -> Function:
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def core_digest() -> str:
    """Of all the core's source, by which two machines can tell that they run the same code."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"\0".join(source.read_bytes() for source in sources)).hexdigest()[:10]


@cache
def _digest(module: str) -> str:
    modules = [module]
    for name in modules:
        modules += sorted(_imports(name) - set(modules))
    return hashlib.sha256(b"\0".join(map(_source, modules))).hexdigest()[:10]


@cache
def _imports(module: str) -> set[str]:
    """The modules of its own package that a module names in its imports."""
    names = set()
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {name for name in names if name in sys.modules and name.split(".")[0] == module.split(".")[0]}


@cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()
