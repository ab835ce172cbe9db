"""Pairs of cases on either side of one decision, as close to it as the judge can resolve.

Each pair lies on a line of problems Y + tD, at a point where the final answer changes. Any error
in the computation before that decision moves the point, and so fails one of the two cases.
``python -m tests.oracle.find_margins`` searches for the points, and writes ``margins.json``.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tascs_ref.arrays import Matrix
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.suites.factories import create_fit_case, draw_normal
from tascs_ref.problems import Recipe

POINTS_PATH = Path(__file__).with_name("margins.json")

DECISIONS = {
    "covariate": "Two covariates have nearly the same score",
    "stop": "A covariate barely changes EBIC",
    "scale-choice": "Two responses have nearly the same score in a scale's path",
    "scale-stop": "A step of a scale's path barely changes EBIC",
    "pair": "Two pairs have nearly the same score",
    "edge": "An edge barely changes EBIC",
}


def create_data_on_line(recipe: Recipe, t: float) -> tuple[Matrix, Matrix]:
    """Return X and Y + tD, where D is zero for an exact response."""
    X, Y = recipe.build()
    D = draw_normal(recipe.seed + 1, *Y.shape) * Y.std(axis=0)
    D[:, : recipe.exact] = 0
    return X, Y + t * D


def iter_cases(dtype: str) -> Iterator[Case]:
    """Yield both sides of every point, at its distance for `dtype`."""
    for point in json.loads(POINTS_PATH.read_text(encoding="utf-8")):
        setting, stage, decision = point["setting"], point["stage"], point["decision"]
        description = f"{DECISIONS[decision]}, in stage {stage}."
        distance = point["distance"].get(dtype, point["distance"]["float64"])
        for side, sign in {"a": -1, "b": 1}.items():
            X, Y = create_data_on_line(Recipe(**point["recipe"]), point["t"] + sign * distance)
            id = f"margin/{setting}/stage-{stage}-{decision}-{side}"
            case = create_fit_case(id, description, X, Y, **point["options"])
            yield replace(case, marginal=True, fit_only=stage > 1)
