"""A fault in any kernel makes the reference fail, while a correct answer still passes."""

import pkgutil
import sys

import numpy as np
import pytest

import tascs_ref
from tascs_ref import kernels, oracle
from tascs_ref.oracle.judging import Judge
from tascs_ref.problems import Recipe

SQUARE = [(0, 1), (1, 2), (2, 3), (0, 3)]
CYCLE = [(0, 39), *((j, j + 1) for j in range(39))]
CASES = [
    oracle.Case.of("", "", "fit", *Recipe(40, 12, 4).build(), refit="gls"),
    oracle.Case.of("", "", "estimate_precision", Recipe(60, 4, 1).build()[0], SQUARE),
    oracle.Case.of("", "", "estimate_precision", Recipe(60, 40, 1).build()[0], CYCLE),
]
"""The reference solves a forest, a short cycle by Newton's method, and a long one by sweeps."""


def call_reference(case):
    return case.call(getattr(tascs_ref, case.function))


def scale_result(result):
    return None if result is None else 1.01 * result


def drop_best_score(scores):
    return {item: score for item, score in scores.items() if score < max(scores.values())} or scores


CORRUPTIONS = {
    "columns.compute_column_rms": lambda rms: rms * (1 + 0.01 * np.arange(len(rms))),
    "columns.compute_column_norms": scale_result,
    "columns.scale_columns": scale_result,
    "columns.find_zero_columns": lambda _: np.arange(6),
    "columns.centre_columns": lambda result: (result[0] + 0.01, result[1] - 0.01),
    "least_squares.solve_least_squares": scale_result,
    "least_squares.solve_generalised_least_squares": lambda betas: [1.01 * b for b in betas],
    "pair_scores.PairScores.compute_top_scores": drop_best_score,
    "projection.Projection.add_column": lambda fit: fit._replace(rss=2 * fit.rss),
    "scores.ColumnScorer.compute_top_scores": lambda rows: list(map(drop_best_score, rows)),
    "scores.estimate_scores": lambda result: (result[0][:, ::-1].copy(), result[1]),
    "precision.maximise_likelihood": scale_result,
    "precision.forest.solve_spanning_forest": scale_result,
    "precision.newton.solve_by_newton": scale_result,
    "precision.sweeps.solve_by_sweeps": scale_result,
}


def corrupt_kernel(monkeypatch, name, corrupt):
    """Replace the kernel under every name that it has, so that the judge cannot avoid it."""
    owner_name, _, attribute = f"tascs_ref.kernels.{name}".rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    original = getattr(owner, attribute)
    modules = [module for key, module in sys.modules.items() if key.startswith("tascs_ref")]
    for namespace in owner, *modules:
        if vars(namespace).get(attribute) is original:
            monkeypatch.setattr(namespace, attribute, lambda *a, **k: corrupt(original(*a, **k)))


def test_every_kernel_module_has_a_corruption():
    names = {
        module.name for module in pkgutil.walk_packages(kernels.__path__, "tascs_ref.kernels.")
    }
    for name in names - {"tascs_ref.kernels.definiteness"}:  # It only chooses a shortcut.
        assert any(f"tascs_ref.kernels.{key}".startswith(f"{name}.") for key in CORRUPTIONS), name


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corrupt_kernel_fails_the_reference_and_passes_a_correct_answer(monkeypatch, name):
    correct_answers = list(map(call_reference, CASES))
    corrupt_kernel(monkeypatch, name, CORRUPTIONS[name])
    judge = Judge()
    assert any(judge(case, call_reference(case)).status == "fail" for case in CASES)
    assert all(map(judge, CASES, correct_answers, strict=True))


def test_solver_that_wrongly_diverges_fails_the_reference(monkeypatch):
    corrupt_kernel(monkeypatch, "precision.maximise_likelihood", lambda omega: 1e10 * omega)
    (result,) = oracle.check(tascs_ref.fit, CASES[:1]).results
    assert result.verdict.status == "fail"
    assert result.verdict.found.startswith("refuses")
