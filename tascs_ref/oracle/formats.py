"""Cases as JSON: in a request to a child process, in a saved failure, and in a test vector.

An answer is read from an .npz file here too.
"""

import zipfile
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from tascs_ref.core.errors import InvalidData
from tascs_ref.files.as_json import Number, create_header, encode_json, read_json
from tascs_ref.files.limits import check_size
from tascs_ref.files.writing import write_file
from tascs_ref.oracle.case import DEFAULTS, SIGNATURES, Case, Function, Layout
from tascs_ref.validation.options import Penalty, Refit

Rows = list[list[Number]]
Pairs = list[tuple[int, int]]


def _keep_array(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    return value if isinstance(value, np.ndarray) else validate(value)


OR_ARRAY = WrapValidator(_keep_array)
"""Also accepts an array that was read from a .npy file."""


class Data(BaseModel, extra="forbid"):
    """The positional arguments that the function takes. A matrix is a list of rows."""

    X: Annotated[Rows, OR_ARRAY] = []
    Y: Annotated[Rows, OR_ARRAY] = []
    y: Annotated[list[Number], OR_ARRAY] = []
    Z: Annotated[Rows, OR_ARRAY] = []
    edges: Pairs = []
    rss: Number = 0
    n: int = 0
    p: int = 0
    k: int = 0


class Options(BaseModel, extra="forbid"):
    """The options that the function takes."""

    gamma: Literal["auto"] | Number = DEFAULTS["gamma"]
    penalty: Penalty = DEFAULTS["penalty"]
    stages: int = DEFAULTS["stages"]
    refit: Refit = DEFAULTS["refit"]
    max_features: int | None = DEFAULTS["max_features"]
    intercept: bool = DEFAULTS["intercept"]


class Call(BaseModel):
    """A function and its arguments."""

    function: Function
    data: Data
    options: Options
    layout: Layout = Field("C", description="The memory layout for a Python candidate's arrays.")

    @model_validator(mode="after")
    def _validate_arguments(self) -> Self:
        self.to_case("")
        return self

    def to_case(self, id: str, description: str = "") -> Case:
        """Return the call as a case, with NumPy arrays."""
        signature = SIGNATURES[self.function]
        data = {name: getattr(self.data, name) for name in signature.data}
        if self.data.model_fields_set != set(data):
            raise ValueError(f"{self.function} requires the data {', '.join(data)}")
        arrays = {name: np.asarray(data[name]) for name in signature.arrays}
        options = {name: getattr(self.options, name) for name in signature.options}
        return Case(id, self.function, data | arrays, options, description, layout=self.layout)


class FitNumbers(BaseModel):
    """The numbers of a fit."""

    coef: Rows
    intercept: list[Number]
    precision: Rows


class FitAnswer(FitNumbers):
    """A fit, with each support and the edges sorted."""

    supports: list[list[int]]
    edges: Pairs


class SparseMatrix(BaseModel):
    """Entries [row, column, number], in any order and each at most once. The rest are zero."""

    entries: list[tuple[int, int, Number]]


class CandidateAnswer(BaseModel):
    """A candidate's answer to `fit`, in a reply or in a file for `tascs-ref judge`."""

    supports: list[list[int]]
    edges: Pairs
    coef: Rows | SparseMatrix
    intercept: list[Number]
    precision: Rows | SparseMatrix


class Accepted(BaseModel):
    """A correct answer. Selections are sorted, and each number has a tolerance."""

    answer: FitAnswer | Rows | list[int] | Number
    tolerance: FitNumbers | Rows | Number | None


class Expected(BaseModel):
    """Every result that a correct implementation may give."""

    dtype: Literal["float64", "float32"]
    accept: list[Accepted]
    may_refuse: bool
    certified: bool = Field(description="Whether the 50-digit implementation ran, and agreed.")


class CaseFile(Call, title="A tascs-ref case"):
    """A case. A test vector also has the expected results."""

    format: Literal["tascs-ref case"]
    version: Literal[1]
    id: str
    about: str
    marginal: bool | None = None
    expected: Expected | None = None


def encode_case(case: Case, **extra_fields: Any) -> bytes:
    """Encode a case as a `CaseFile`."""
    fields = asdict(case.with_arrays())
    del fields["fit_only"]
    return encode_json(create_header("case") | fields | extra_fields)


def save_case(case: Case, path: Path | str, *, force: bool = False) -> None:
    """Write a case for `load_case` and `tascs-ref check --case`."""
    write_file(path, encode_case(case), force)


def load_case(path: Path | str) -> Case:
    """Read a saved case, or a test vector."""
    file = read_json(path, "a case that this release can read", CaseFile)
    case = file.to_case(file.id, file.about)
    if file.marginal is None:  # The key is optional: without it, the id has the information.
        return replace(case, marginal=case.matches("margin/*", "*/margin/*"))
    return replace(case, marginal=file.marginal)


def load_npz_answer(path: Path) -> dict[str, Any]:
    """Read an answer to `fit` whose fields are arrays. Each row of `supports` is padded with -1."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(str(path), sum(member.file_size for member in archive.infolist()))
        with np.load(path) as file:
            answer: dict[str, Any] = {name: np.asarray(file[name]) for name in file}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidData(f"{path} is not an .npz file of numeric arrays: {error}") from None
    if np.ndim(supports := answer.get("supports", ())) == 2:
        answer["supports"] = [row[row != -1] for row in supports]
    return answer
