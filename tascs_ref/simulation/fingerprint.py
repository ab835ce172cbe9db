"""Fingerprints: digests of everything in a Python object that can affect what it computes.

User code is followed through its bytecode, defaults, closures and the globals that it reads, so
comments, line numbers and unrelated definitions do not count. An installed package, and this one,
counts as a whole, by its source files. Data that code reads from a file is not covered.
"""

import copyreg
import dis
import functools
import hashlib
import importlib.metadata
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

SCALAR_TYPES = (type(None), bool, int, float, complex, str, bytes)

NUMERICAL_DISTRIBUTIONS = ("numpy", "scipy", "scikit-learn", "abess")
"""The libraries that this package computes with. NumPy's version also determines the draws."""

LIBRARY_DIRECTORIES = [
    Path(directory).resolve()
    for directory in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        str(Path(__file__).parents[1]),
    )
]

IMMUTABLE_TYPE_FLAG = 1 << 8
"""The bit of `type.__flags__` that a class written in C has."""


class Fingerprint:
    """The digest of `value`, which is the same in every process.

    Attributes:
        digest: 32 hexadecimal digits.
        opaque_type: The name of a type whose state could not be read, or None. If there is one,
            equal digests do not imply equal behaviour.
        definitions: A digest of each package, and of each function and constant of a user's
            module. A worker imports these by name, so its copies can differ.
    """

    def __init__(self, value: object) -> None:
        self.opaque_type: str | None = None
        self.definitions: dict[str, str] = {}
        self._hash = hashlib.blake2b(digest_size=16)
        self._visited: dict[int, tuple[int, object]] = {}  # A reference keeps the id unique.
        try:
            self._add_value(value)
        except RecursionError:
            self.opaque_type = "deeply nested object"
        self.digest = self._hash.hexdigest()

    def _add_value(self, value: Any) -> None:
        if type(value) in SCALAR_TYPES:
            self._hash.update(f"{value!a},".encode())
            return
        if type(value) is not tuple:  # The compiler may or may not share equal tuples.
            if id(value) in self._visited:
                self._hash.update(f"#{self._visited[id(value)][0]},".encode())
                return
            self._visited[id(value)] = len(self._visited), value
        self._hash.update(f"{type(value).__name__}(".encode())
        for part in self._list_parts(value):
            self._add_value(part)
        self._hash.update(b")")

    def _list_parts(self, value: Any) -> list[Any]:
        """Return the values that determine `value`."""
        match value:
            case list() | tuple() if type(value) in (list, tuple):
                return list(value)
            case dict() | MappingProxyType() if type(value) in (dict, MappingProxyType):
                return list(value.items())
            case set() | frozenset():
                return sorted(value, key=repr)
            case np.ndarray() if type(value) in (np.ndarray, np.memmap) and value.dtype != object:
                return [str(value.dtype), value.shape, _compute_digest(value.tobytes())]
            case CodeType():
                arity = value.co_argcount, value.co_kwonlyargcount, value.co_flags
                names = value.co_names, value.co_varnames, value.co_freevars
                return [value.co_code, value.co_exceptiontable, value.co_consts, names, arity]
            case FunctionType():
                return self._list_function_parts(value)
            case ModuleType():
                return self._list_module_parts(value)
            case type():
                return self._list_class_parts(value)
            case property():
                return [value.fget, value.fset]
            case staticmethod() | classmethod():
                return [value.__func__]
        return self._list_instance_parts(value)

    def _list_function_parts(self, function: FunctionType) -> list[Any]:
        parts: list[Any] = [function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The cell is empty.
                parts.append(cell.cell_contents)
        namespace, code = function.__globals__, function.__code__
        module_name = namespace.get("__name__")
        if _is_library(module_name):
            return [sys.modules[str(module_name)], code.co_qualname, *parts]

        self._record_definition(module_name, f"{code.co_qualname}()", (code, function.__defaults__))
        for instructions in _iter_instruction_lists(code):
            for index, instruction in enumerate(instructions):
                name = instruction.argval
                if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in namespace:
                    self._record_definition(module_name, name, namespace[name])
                    parts.append(namespace[name])
                elif instruction.opname == "IMPORT_NAME":
                    level, from_list = (i.argval for i in instructions[index - 2 : index])
                    with suppress(ImportError):
                        parts.append(__import__(name, namespace, None, from_list, level))
        return [code, *parts]

    def _list_module_parts(self, module: ModuleType) -> list[Any]:
        name, file = module.__name__, getattr(module, "__file__", None)
        if _is_library(name):
            package = name.partition(".")[0]
            self.definitions[package] = _compute_package_digest(package)
            return [name, self.definitions[package]]
        if file and not file.endswith(".py"):  # A compiled extension.
            return [name, _compute_digest(Path(file).read_bytes())]
        members = {key: value for key, value in vars(module).items() if not key.startswith("__")}
        for key, value in members.items():
            self._record_definition(name, key, value)
        return [name, members]

    def _list_class_parts(self, cls: type) -> list[Any]:
        module = sys.modules.get(cls.__module__)
        is_exported = getattr(module, cls.__name__, None) is cls
        if cls.__flags__ & IMMUTABLE_TYPE_FLAG or (is_exported and _is_library(cls.__module__)):
            return [module, cls.__qualname__]
        members = {
            name: member
            for name, member in vars(cls).items()
            if not name.startswith(("__", "_abc_"))
            or (isinstance(member, FunctionType | staticmethod) and "annotate" not in name)
        }
        for name, member in members.items():
            self._record_definition(cls.__module__, f"{cls.__qualname__}.{name}", member)
        return [cls.__qualname__, cls.__bases__, members]

    def _list_instance_parts(self, value: Any) -> list[Any]:
        """Use the pickle protocol, which gives a constructor, its arguments and the state."""
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # A class may raise anything to refuse pickling.
            self.opaque_type = type(value).__name__
            return []
        if isinstance(reduced, str):  # A global by name: a C function, or a cached function.
            module = sys.modules.get(getattr(value, "__module__", None) or "builtins")
            return [reduced, getattr(value, "__wrapped__", module)]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _record_definition(self, module_name: str | None, name: str, value: object) -> None:
        """Record code or a constant. Other objects may be caches, which differ between workers."""
        spec = getattr(sys.modules.get(module_name or ""), "__spec__", None)
        is_plain = spec and type(spec.loader) is SourceFileLoader  # pytest rewrites its modules.
        if is_plain and module_name != "__main__" and "<" not in name and _is_constant(value):
            self.definitions[f"{module_name}.{name}"] = Fingerprint(value).digest


@functools.cache
def get_environment() -> dict[str, str]:
    """Return the versions of Python and of `NUMERICAL_DISTRIBUTIONS`, and this package's digest."""
    versions = {"Python": sysconfig.get_python_version()}
    for name in NUMERICAL_DISTRIBUTIONS:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[f"{name}'s version"] = importlib.metadata.version(name)
    return versions | {"tascs_ref": _compute_package_digest("tascs_ref")}


def _is_constant(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return type(value) in (*SCALAR_TYPES, CodeType)


@functools.cache
def _is_library(module_name: str | None) -> bool:
    """Return True for a loaded module of the standard library, an installed package or this one."""
    module = sys.modules.get(module_name or "__main__")
    if module is None or module is sys.modules["__main__"]:
        return False
    location = getattr(module, "__file__", None) or next(iter(vars(module).get("__path__", [])), "")
    if not location:
        return module.__name__.partition(".")[0] in sys.stdlib_module_names
    return any(map(Path(location).resolve().is_relative_to, LIBRARY_DIRECTORIES))


@functools.cache
def _compute_package_digest(package: str) -> str:
    """Digest the source files: a reinstalled package can change without a new version number."""
    if package in sys.stdlib_module_names:
        return ""
    module = sys.modules[package]
    directories = vars(module).get("__path__")
    if directories is None:
        paths = [Path(str(module.__file__))]
    else:
        paths = [path for directory in directories for path in Path(directory).rglob("*.py")]
    return _compute_digest("".join(sorted(_compute_digest(p.read_bytes()) for p in paths)).encode())


def _iter_instruction_lists(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """Yield the instructions of `code`, and of each function or class defined within it."""
    yield [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_instruction_lists(constant)


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
