"""Hypothesis profiles, and data that many tests share.

The default profile is seeded and quick. `pytest --hypothesis-profile=deep` draws new examples,
and twenty times as many.
"""

import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

# The matrices here are small, and BLAS threads would only compete with pytest's workers for cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings

from tascs_ref import datasets

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
)
settings.register_profile(
    "deep", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.register_profile("unshrunk", settings.get_profile("quick"), phases=[Phase.generate])
settings.load_profile(os.environ.get("TASCS_HYPOTHESIS", "quick"))


def base_data(seed=0, noise=0.5):
    """X is 60×8; y0 = 2·x1 - 1.5·x4, y1 = 2·x4 and y2 = 0, each plus noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 8))
    signal = np.column_stack([2 * X[:, 1] - 1.5 * X[:, 4], 2 * X[:, 4], np.zeros(60)])
    return X, signal + noise * rng.normal(size=(60, 3))


@pytest.fixture
def base():
    return base_data()


@pytest.fixture
def data_with_edge():
    """The base data with an edge between y0 and y1."""
    (X, Y), (_, signal) = base_data(), base_data(noise=0)
    Y[:, 1] += Y[:, 0] - signal[:, 0]
    return X, Y


@pytest.fixture
def nutrimouse():
    return datasets.nutrimouse()


@pytest.fixture
def stored():
    """Files written by earlier releases, which every later one must open. Never rewrite them."""
    return Path(__file__).parent / "data/stored"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Return a function that runs the CLI in an empty directory, and returns its output."""
    from tascs_ref.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tascs-ref", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return SimpleNamespace(code=stop.value.code, text="".join(capsys.readouterr()))

    monkeypatch.setattr(signal, "signal", lambda *_: None)  # Keep pytest's own signal handlers.
    return run
