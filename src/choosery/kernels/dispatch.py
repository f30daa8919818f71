"""One name for several compiled functions, chosen when the caller is compiled."""

from collections.abc import Callable, Mapping
from typing import Any

from numba.extending import overload


def by_first_argument(functions: Mapping[type, Callable[..., Any]]) -> Callable[..., Any]:
    """For kernels to call. ``functions`` holds the one for each named tuple that may come first."""

    def generic(first: Any, *rest: Any) -> Any:
        return functions[type(first)](first, *rest)

    @overload(generic, jit_options={"forceinline": True, "_nrt": False})
    def _(first, *rest):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature.
        function = functions[first.instance_class]
        return lambda first, *rest: function(first, *rest)

    return generic
