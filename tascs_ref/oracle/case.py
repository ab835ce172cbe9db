"""A case: one call that a candidate is asked to make."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from tascs_ref.core.errors import InvalidData
from tascs_ref.validation.options import Options

Function = Literal[
    "fit", "ebic", "select_features", "select_graph", "estimate_precision", "conditional_targets"
]
Layout = Literal["C", "F", "strided"]
DEFAULTS = asdict(Options())


class Signature(NamedTuple):
    """The positional arguments of a function, each with its axes, and its options."""

    data: Mapping[str, str]
    options: Iterable[str] = ()

    @property
    def arrays(self) -> list[str]:
        """The positional arguments that are arrays of numbers."""
        return [name for name, axes in self.data.items() if axes]


SIGNATURES: dict[Function, Signature] = {
    "fit": Signature({"X": "np", "Y": "nq"}, DEFAULTS),
    "ebic": Signature({"rss": "", "n": "", "p": "", "k": ""}, ["gamma", "penalty"]),
    "select_features": Signature(
        {"X": "np", "y": "n"}, ["gamma", "penalty", "max_features", "intercept"]
    ),
    "select_graph": Signature({"Z": "nq"}, ["gamma", "penalty"]),
    "estimate_precision": Signature({"Z": "nq", "edges": ""}),
    "conditional_targets": Signature({"Y": "nq", "Z": "nq", "edges": ""}),
}
"""The functions that a candidate may implement, with their signatures in `tascs_ref`."""


class LazyData(Mapping[str, Any]):
    """The X and Y of a large case, built on access. Only the last ones built stay in memory."""

    _cache: ClassVar[dict[Callable[..., object], dict[str, Any]]] = {}

    def __init__(self, build: Callable[[], Iterable[Any]]) -> None:
        self._build = build

    def __getitem__(self, name: str) -> Any:
        if (data := self._cache.get(self._build)) is None:
            self._cache.clear()
            data = self._cache[self._build] = dict(zip(self, self._build(), strict=True))
        return data[name]

    def __iter__(self) -> Iterator[str]:
        return iter(SIGNATURES["fit"].data)

    def __len__(self) -> int:
        return len(SIGNATURES["fit"].data)


@dataclass(frozen=True, eq=False)
class Case:
    """One call.

    Attributes:
        id: An identifier that is stable across releases.
        function: The function to call.
        data: Its positional arguments, by name.
        options: All of its keyword arguments.
        about: A description of what the case tests.
        marginal: Whether the data lie a few tolerances from a decision boundary, so that any
            small change to the method can change the answer.
        fit_only: Whether the case tests nothing in the steps of stage 1, so that the suites
            derive no step cases from it. It is not saved.
        layout: The memory layout in which a Python candidate receives the arrays. "C" leaves
            them as they are, "F" is column-major, and "strided" is a view of a larger array.
    """

    id: str
    function: Function
    data: Mapping[str, Any] = field(repr=False)
    options: Mapping[str, Any]
    about: str = ""
    marginal: bool = False
    fit_only: bool = False
    layout: Layout = "C"

    @classmethod
    def of(cls, id: str, about: str, function: Function, *data: Any, **options: Any) -> Case:
        """Create the case for `function(*data, **options)`, with the default options added."""
        signature = SIGNATURES[function]
        if unknown_options := set(options) - set(signature.options):
            raise TypeError(f"{function} has no option {unknown_options.pop()!r}")
        all_options = {name: options.get(name, DEFAULTS[name]) for name in signature.options}
        return cls(id, function, dict(zip(signature.data, data, strict=True)), all_options, about)

    def matches(self, *patterns: str) -> bool:
        """Return True if the id matches any of the glob `patterns`, such as "cap/*"."""
        return any(fnmatchcase(self.id, pattern) for pattern in patterns)

    def with_arrays(self) -> Case:
        """Return the case as it is stored: with float64 arrays, and a 1-D Y as one column."""
        data = dict(self.data)
        for name in SIGNATURES[self.function].arrays:
            if hasattr(data[name], "to_numpy"):
                raise InvalidData(f"a case cannot store the labels of {name}; pass an array")
            A = np.asarray(data[name], dtype=np.float64)
            data[name] = A[:, None] if name == "Y" and A.ndim == 1 else A
        return replace(self, data=data)

    def call(self, function: Callable[..., object]) -> object:
        """Call `function` on copies of the data, so that it cannot modify the case."""
        data = (_copy_data(self.data[name], self.layout) for name in SIGNATURES[self.function].data)
        return function(*data, **self.options)


def _copy_data(value: Any, layout: Layout) -> Any:
    if layout == "C" or not isinstance(value, np.ndarray):
        return copy.deepcopy(value)
    if layout == "F":
        return value.copy(order="F")
    buffer = np.zeros([2 * size + 1 for size in value.shape])
    view = buffer[(slice(1, None, 2),) * value.ndim]
    view[:] = value
    return view
