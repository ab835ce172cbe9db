from functools import partial

import numpy as np
import pytest
import threadpoolctl
from pandas.testing import assert_frame_equal

import tascs_ref
from tascs_ref.analysis.resampling import prediction_error, stability
from tascs_ref.simulation import Design, grid, run_study, score
from tascs_ref.simulation.metrics import METRIC_NAMES

DESIGNS = grid(type=["I", "IV"], n=30, p=12, q=3, p0=2)
METHODS = {"TASCs": tascs_ref.fit, "GLS": partial(tascs_ref.fit, refit="gls")}


@pytest.fixture(scope="module")
def study():
    return run_study(DESIGNS, METHODS, 6, seed=3)


def assert_same_table(a, b):
    assert_frame_equal(a.table(), b.table(), check_exact=True)


def test_table_summarises_individually_reproducible_replications(study):
    row = study.table().query("type == 'IV' and method == 'GLS' and metric == 'coef_error'")
    samples = [DESIGNS[1].draw(3, r) for r in range(6)]
    errors = [score(METHODS["GLS"](s.X, s.Y), s)["coef_error"] for s in samples]
    assert row["estimate"].item() == pytest.approx(np.mean(errors))
    assert row["mc_error"].item() == pytest.approx(np.std(errors, ddof=1) / np.sqrt(6))
    assert (row["replications"].item(), row["failed"].item()) == (6, 0)


def test_methods_share_draws_and_failures_are_counted_not_redrawn():
    def mutate_input(X, Y):
        positive = X[0, 0] > 0
        X[:] = 0
        return {"coef": np.zeros((12, 3))} if positive else 1 / 0

    methods = {
        "mutating": mutate_input,
        "failing": lambda X, Y: None,
        "truth": lambda X, Y, truth: truth,
    }
    study = run_study(DESIGNS[0], methods | {"TASCs": tascs_ref.fit}, 10)
    table = study.table().set_index(["method", "metric"])
    failure_count = sum(DESIGNS[0].draw(0, r).X[0, 0] <= 0 for r in range(10))
    assert table.loc[("mutating", "pdr"), ["replications", "failed"]].tolist() == [
        10 - failure_count,
        failure_count,
    ]
    assert table.loc[("failing", ""), "failed"] == 10
    assert table.loc[("truth", "exact"), "estimate"] == 1
    assert table.loc[("TASCs", "pdr"), "estimate"] > 0.9
    assert "ZeroDivisionError: division by zero" in set(study.replications()["error"])


@pytest.mark.slow
def test_results_are_independent_of_worker_count(study):
    assert_same_table(study, run_study(DESIGNS, METHODS, 6, seed=3, workers=2))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_dask_cluster_gives_same_results(study, run):
    from distributed import Client

    def allow_two_threads():
        import scipy.linalg  # noqa: F401

        threadpoolctl.threadpool_limits(2)

    def get_thread_count(estimate, sample):
        libraries = threadpoolctl.threadpool_info()
        return max(library["num_threads"] for library in libraries if library["user_api"] == "blas")

    with Client(
        n_workers=1, threads_per_worker=3, dashboard_address=None, host="127.0.0.1"
    ) as client:
        client.run(allow_two_threads)
        metrics = {"threads": get_thread_count}
        records = run_study(DESIGNS, METHODS, 6, metrics=metrics, workers=client).records
        assert {record.scores["threads"] for record in records} == {1}
        assert set(client.run(get_thread_count, None, None).values()) == {2}

        assert_same_table(study, run_study(DESIGNS, METHODS, 6, seed=3, workers=client))
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0

        command = ["study", "--n", 30, "--p", 12, "--replications", 3]
        remote = run(*command, "--dask", client.scheduler.address)
        assert (remote.code, remote.text.strip()) == (0, run(*command, "--workers", 1).text.strip())


def test_an_interrupted_study_resumes(study, tmp_path):
    path, totals = tmp_path / "study.jsonl", []

    def raise_interrupt(completed, total):
        if completed == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(DESIGNS, METHODS, 6, seed=3, checkpoint=path, progress=raise_interrupt)
    path.write_bytes(path.read_bytes()[:-40])  # Simulate an interrupted write.
    for _ in range(2):
        resumed = run_study(
            DESIGNS, METHODS, 6, seed=3, checkpoint=path, progress=lambda _, n: totals.append(n)
        )
        assert_same_table(study, resumed)
    assert totals == [9] * 9


def draw_single_effect(rng, n=20, size=2.0):
    X, coef = rng.normal(size=(n, 3)), np.array([[size], [0], [0]])
    sample = {"X": X, "Y": X @ coef + 2 * rng.normal(size=(n, 1)), "coef": coef}
    return sample | {"precision": [[0.25]], "X_test": np.eye(3)}


def test_design_functions_are_labelled_by_name_and_bound_keywords():
    designs = [*grid(draw_single_effect, size=[3, 6]), DESIGNS[0]]
    study = run_study(designs, lambda X, Y: {"coef": 0 * X.T @ Y}, 2, seed=4)
    table = study.table().query("metric == 'prediction_error'")
    assert list(table["design"]) == ["draw_single_effect"] * 2 + ["Design"]
    assert list(table["size"][:2]) == [3, 6]
    assert list(table["estimate"]) == pytest.approx([4 + 9 / 3, 4 + 36 / 3, 5])


def test_replication_of_a_design_function_can_be_redrawn():
    metrics = {"first": lambda estimate, sample: sample.X[0, 0]}
    study = run_study({"one": draw_single_effect}, tascs_ref.fit, 3, seed=4, metrics=metrics)
    actual = [record.scores["first"] for record in study.records]
    assert actual == [study.records[0].design.draw(4, r).X[0, 0] for r in range(3)]
    assert len(set(actual)) == 3


def test_prediction_error_is_omitted_if_the_distribution_of_x_is_unknown():
    study = run_study(lambda rng: DESIGNS[0](rng), tascs_ref.fit, 1)
    assert set(METRIC_NAMES) - set(study.records[0].scores) == {"prediction_error"}


@pytest.mark.parametrize(
    "change",
    [{"coef": None}, {"coef": [1, 2]}, {"precision": [[-1]]}, {"Y": [1]}, {"X_test": [[1]]}],
)
def test_invalid_sample_raises(change):
    with pytest.raises(tascs_ref.InvalidData, match=f"design 'bad' .*{next(iter(change))}"):
        run_study({"bad": lambda rng: draw_single_effect(rng) | change}, METHODS, 1)


def test_added_metric_reads_mappings_and_may_not_apply():
    metrics = {
        "total": lambda estimate, sample: estimate.coef.sum(),
        "edges": lambda estimate, sample: getattr(estimate, "edge_count", None),
    }
    method = lambda X, Y: {"coef": np.ones((12, 3))}  # noqa: E731
    (record,) = run_study(DESIGNS[0], method, 1, metrics=metrics).records
    assert (record.scores["total"], "edges" in record.scores) == (36, False)


@pytest.mark.parametrize(
    "invalid_arguments",
    [
        {"designs": []},
        {"methods": {}},
        {"methods": {"a": 1}},
        {"replications": 0},
        {"replications": 10**9},
        {"seed": -1},
        {"workers": 0},
        {"designs": Design},
        {"designs": [lambda rng: 1, lambda rng: 2]},
        {"metrics": {"fdr": print}},
        {"metrics": {"n": print}},
        {"metrics": [print]},
        {"metrics": {"text": lambda estimate, sample: "1"}},
    ],
)
def test_invalid_argument_raises(invalid_arguments):
    with pytest.raises(tascs_ref.InvalidOption, match=next(iter(invalid_arguments))):
        run_study(**{"designs": DESIGNS, "methods": METHODS} | invalid_arguments)


def test_resampling_takes_the_methods_of_a_study():
    methods = {"null": lambda X, Y: {"coef": np.zeros((12, 3))}}
    sample = DESIGNS[0].draw()
    assert run_study(DESIGNS[0], methods, 1).records[0].error is None
    assert stability(sample.X, sample.Y, 2, method=methods)["null"].effects.empty
    errors = prediction_error(sample.X, 0 * sample.Y + 3, 2, method=methods)["null"]
    assert list(errors.responses["mse"]) == [9, 9, 9]
