"""Leaves out the work of Numba's compiler that kernels have no use for. It builds on Numba's private names.

Numba optimises every function that a kernel calls, makes machine code of it, and does both again when it has inlined
it. Here a helper stays in LLVM's language as it was first written, and the whole kernel is optimised once.

The changes last only while Numba compiles one of our kernels, and its lock keeps other compilations out meanwhile.
"""

import contextlib
import gc
import importlib
import operator
from collections.abc import Iterator

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.types import Function, Type
from numba.core.typing import Context, Signature

_WRAPPER_PREFIX = "_ZN7cpython"  # of the function through which Python calls a kernel

# These serve what no kernel has: `with`, `raise`, inner functions, comprehensions, `inline="always"`, arithmetic on
# whole arrays, loops over mixed tuples, and `prange`.
_UNUSED_PASSES = {
    "WithLifting",
    "RewriteDynamicRaises",
    "InlineClosureLikes",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "NopythonRewrites",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "AnnotateTypes",
    "DumpParforDiagnostics",
}


class _Library(JITCodeLibrary):
    """The code of one function, which becomes machine code only if Python calls that function."""

    _is_helper = False

    def add_linking_library(self, library: JITCodeLibrary | None) -> None:
        if library is not None:  # None stands for Numba's runtime
            super().add_linking_library(library)

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        module = self._final_module
        self._is_helper = not any(function.name.startswith(_WRAPPER_PREFIX) for function in module.functions)
        if not self._is_helper:
            passes, builder = self._codegen._module_pass_manager()
            passes.run(module, builder)

    def _finalize_final_module(self) -> None:
        if self._is_helper:
            self._finalized = True
        else:
            super()._finalize_final_module()


@contextlib.contextmanager
def _replaced(owner: object, **attributes: object) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name, value in attributes.items():
            stack.callback(setattr, owner, name, getattr(owner, name, None))
            setattr(owner, name, value)
        yield


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, among which the collector would search for cycles again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _load_registries() -> None:
    """As they load, they ask whether there is a BLAS, which imports much of SciPy. That SciPy is there says as much."""
    linear_algebra = importlib.import_module("numba.np.linalg")
    with _replaced(linear_algebra, ensure_blas=lambda: importlib.import_module("scipy")):
        cpu_target.target_context.refresh()


_ordinary_pipelines = Compiler.define_pipelines


def _shorter_pipelines(compiler: Compiler) -> list[PassManager]:
    """Numba's own functions, such as `min`, keep every pass."""
    pipelines: list[PassManager] = _ordinary_pipelines(compiler)
    if compiler.state.func_id.modname.startswith("w2vcli."):
        for pipeline in pipelines:
            pipeline.passes[:] = [entry for entry in pipeline.passes if entry[0].__name__ not in _UNUSED_PASSES]
    return pipelines


_ordinary_call_type = Function.get_call_type
_operator_signatures: dict[tuple[object, ...], Signature] = {}


def _remembered_call_type(
    function: Function, context: Context, arguments: tuple[Type, ...], keywords: dict[str, Type]
) -> Signature:
    """Numba tries dozens of templates at every `+` or `[]`, however often it has met the same types."""
    is_operator = getattr(function.typing_key, "__module__", "") == operator.add.__module__
    if keywords or not is_operator:
        return _ordinary_call_type(function, context, arguments, keywords)
    call = (function, *arguments)
    if call not in _operator_signatures:
        _operator_signatures[call] = _ordinary_call_type(function, context, arguments, keywords)
    return _operator_signatures[call]


@contextlib.contextmanager
def quick_compilation() -> Iterator[None]:
    """Around the compilation of a kernel, and so of the helpers that it is the first to call."""
    codegen = cpu_target.target_context.codegen()
    set_environment = codegen.set_env

    def set_environment_if_compiled(name: str, environment: object) -> None:
        if codegen._engine.is_symbol_defined(name):
            set_environment(name, environment)

    with (
        _without_garbage_collection(),
        _replaced(rtsys, _init=True, _library=None),  # kernels do not allocate, so the runtime need not be compiled
        _replaced(codegen, _library_class=_Library, set_env=set_environment_if_compiled),
        _replaced(Compiler, define_pipelines=_shorter_pipelines),
        _replaced(Function, get_call_type=_remembered_call_type),
    ):
        _load_registries()
        yield
