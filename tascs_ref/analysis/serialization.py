"""A fit as versioned JSON. Only the nonzero estimates are stored."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveFloat, field_validator

from tascs_ref.arrays import Edge
from tascs_ref.core import trace
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.results import FitResult, Stage
from tascs_ref.core.thresholds import MIN_ROWS
from tascs_ref.files.as_json import create_header, encode_json, read_json
from tascs_ref.preprocessing.results import Adjustment, PreprocessedFit
from tascs_ref.preprocessing.transforms import Transform, TransformName
from tascs_ref.preprocessing.variables import Variable, list_terms
from tascs_ref.validation.labels import Names
from tascs_ref.validation.limits import check_entry_count, check_response_count
from tascs_ref.validation.options import DEFAULTS, Options

StandardDeviation = Annotated[FiniteFloat, Field(ge=0)]


class StageFile(BaseModel):
    """One stage. `coef` and `off_diagonal` are in the order of the paths' `selected` items."""

    coef: list[list[FiniteFloat]]
    intercept: list[FiniteFloat]
    diagonal: list[PositiveFloat]
    off_diagonal: list[FiniteFloat]
    paths: tuple[trace.Path[int], ...]
    graph: trace.Graph


class AdjustmentFile(BaseModel):
    """The fields of an `Adjustment`."""

    variables: tuple[Variable, ...]
    rank: NonNegativeInt
    stage_coefs: list[list[list[FiniteFloat]]]


class TransformFile(BaseModel):
    """The fields of a `Transform`."""

    name: TransformName
    quantiles: list[list[FiniteFloat]] | None


class FitFile(BaseModel, extra="forbid"):
    """The schema of a fit file. Version 2 is a fit with `adjustment` or `transform`.

    A reader of version 1 would ignore those keys and predict wrongly, so it must refuse the file.
    """

    format: Literal["tascs-ref fit"]
    version: Literal[1, 2]
    written_by: str
    options: Options
    n: int = Field(ge=MIN_ROWS)
    names: Names
    x_sd: list[StandardDeviation]
    y_sd: list[StandardDeviation]
    stages: list[StageFile] = Field(min_length=1)
    adjustment: AdjustmentFile | None = None
    transform: TransformFile | None = None

    @field_validator("options", mode="before")
    @classmethod
    def _require_every_option(cls, options: object) -> object:
        if isinstance(options, dict) and (missing := asdict(DEFAULTS).keys() - options.keys()):
            raise ValueError(f"{', '.join(sorted(missing))} must be present")
        return options


def encode_fit(fit: PreprocessedFit) -> bytes:
    """Encode a fit as a `FitFile`."""
    stages = [
        {
            "coef": [stage.coef[support, j] for j, support in enumerate(stage.supports)],
            "intercept": stage.intercept,
            "diagonal": stage.precision.diagonal(),
            "off_diagonal": [float(stage.precision[edge]) for edge in stage.edges],
            "paths": stage.paths,
            "graph": stage.graph,
        }
        for stage in fit.stages
    ]
    document = create_header("fit", include_release=True)
    document |= {name: getattr(fit, name) for name in ("options", "n", "names", "x_sd", "y_sd")}
    if fit.adjustment or fit.transform:
        document |= {"version": 2, "adjustment": fit.adjustment, "transform": fit.transform}
    return encode_json(document | {"stages": stages})


def read_fit(path: Path | str) -> PreprocessedFit:
    """Read a fit, or raise `InvalidData` if the file is not a valid `FitFile`."""
    file = read_json(path, "a fit that this release can read", FitFile)
    p, q = len(file.x_sd), len(file.y_sd)
    check_response_count(q)
    check_entry_count("B", p, q)
    for key, is_valid in _iter_consistency_checks(file, p, q):
        if not is_valid:
            raise InvalidData(f"{path} is corrupt: {key} is inconsistent with the rest of the fit")

    stages = [_decode_stage(stage, p, file.names) for stage in file.stages]
    result = FitResult.of(stages, file.options, file.n, np.array(file.x_sd), np.array(file.y_sd))
    adjustment = transform = None
    if file.adjustment:
        coefs = tuple(np.reshape(coef, (len(coef), q)) for coef in file.adjustment.stage_coefs)
        adjustment = Adjustment(file.adjustment.variables, file.adjustment.rank, coefs)
    if file.transform:
        quantiles = file.transform.quantiles
        transform = Transform(file.transform.name, np.array(quantiles) if quantiles else None)
    return PreprocessedFit(**vars(result), adjustment=adjustment, transform=transform)


def _iter_consistency_checks(file: FitFile, p: int, q: int) -> Iterator[tuple[str, bool]]:
    """Yield keys, and whether their lengths and indices agree with the rest of the file."""

    def has_shape(rows: list[list[float]], row_count: int) -> bool:
        return len(rows) == row_count and all(len(row) == q for row in rows)

    def is_edge(pair: Edge) -> bool:
        return 0 <= pair[0] < pair[1] < q

    yield "version", (file.version == 2) == bool(file.adjustment or file.transform)
    yield "stages", len(file.stages) == file.options.stages and min(p, q) > 0
    for names, length in (file.names.covariates, p), (file.names.responses, q):
        yield "names", names is None or len(names) == length
    for t, stage in enumerate(file.stages):
        key, graph = f"stages.{t}", stage.graph
        yield key, len(stage.intercept) == len(stage.diagonal) == len(stage.paths) == q
        yield f"{key}.coef", list(map(len, stage.coef)) == [len(x.selected) for x in stage.paths]
        yield f"{key}.off_diagonal", len(stage.off_diagonal) == len(graph.edges)
        for j, path in enumerate(stage.paths):
            yield f"{key}.paths.{j}", _is_valid_path(path, range(p).__contains__)
            yield f"{key}.paths.{j}", all(file.x_sd[i] * file.y_sd[j] > 0 for i in path.selected)
        yield f"{key}.graph.path", _is_valid_path(graph.path, is_edge)
        for scale in graph.scales:
            is_valid = _is_valid_path(scale.path, range(q).__contains__)
            yield f"{key}.graph.scales", is_valid and 0 <= scale.response < q
    if adjustment := file.adjustment:
        term_count = len(list_terms(adjustment.variables, file.options.intercept))
        yield "adjustment.rank", adjustment.rank <= min(term_count, file.n - MIN_ROWS)
        shapes = [has_shape(coef, term_count) for coef in adjustment.stage_coefs]
        yield "adjustment.stage_coefs", shapes == [True] * len(file.stages)
    if transform := file.transform:
        row_count = 0 if transform.name == "log" else file.n
        yield "transform.quantiles", has_shape(transform.quantiles or [], row_count)


def _is_valid_path(path: trace.Path[Any], is_item: Callable[[Any], bool]) -> bool:
    """Return whether every item is in range, and the steps lead to the selection and the stop."""
    choices = [step.choice for step in path.steps]
    items = [item for c in choices for item in (c.candidate, c.runner_up, *c.ties)]
    if not all(is_item(item) for item in [*path.selected, *items] if item is not None):
        return False
    if path.stop is trace.Stop.CUSTOM or (path.gamma is None and not path.steps):
        return len(set(path.selected)) == len(path.selected)
    ends_in_rejection = path.stop in (trace.Stop.EBIC, trace.Stop.COLLINEAR)
    decisions = [True] * len(set(path.selected)) + [False] * ends_in_rejection
    candidates = tuple(choice.candidate for choice in choices)[: len(path.selected)]
    return [step.accepted for step in path.steps] == decisions and candidates == path.selected


def _decode_stage(file: StageFile, p: int, names: Names) -> Stage:
    coef, precision = np.zeros((p, len(file.paths))), np.diag(file.diagonal)
    for j, path in enumerate(file.paths):
        coef[path.selected, j] = file.coef[j]
    for (j, k), value in zip(file.graph.edges, file.off_diagonal, strict=True):
        precision[j, k] = precision[k, j] = value
    return Stage(coef, np.array(file.intercept), precision, file.paths, file.graph, names)
