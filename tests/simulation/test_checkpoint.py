"""A resumed study has the results of a fresh one."""

import importlib
import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import tascs_ref
from tascs_ref.simulation import Design, run_study
from tascs_ref.simulation.fingerprint import Fingerprint, get_environment

SIZES = {"n": 30, "p": 12, "q": 2, "p0": 2}
DESIGN = Design(**SIZES)

SOURCES = {
    "body": "def method(): return VALUE",
    "default": "def method(x=VALUE): return x",
    "keyword default": "def method(*, x=VALUE): return x",
    "global": "x = VALUE\ndef method(): return [x for _ in ()]",
    "helper": "def f(): return f() + VALUE\ndef method(): return lambda: f()",
    "closure": "method = (lambda x: lambda: x)(VALUE)",
    "partial": "import functools\nmethod = functools.partial(print, gamma=VALUE)",
    "cached": "import functools\n@functools.cache\ndef method(): return VALUE",
    "library decorator": "import numpy\n@numpy.errstate()\ndef method(): return VALUE",
    "array": "import numpy\nx = numpy.zeros(5000)\nx[2500] = VALUE\ndef method(): return x",
    "frame": "import pandas\nx = pandas.DataFrame({'a': [VALUE]})\ndef method(): return x",
    "generator": "import numpy\nx = numpy.random.default_rng(VALUE)\ndef method(): return x",
    "set": "x = {'a', 'b', 'c', 'VALUE'}\ndef method(): return x",
    "instance": "class A:\n def fit(self): pass\nmethod = A().fit\nmethod.__self__.x = VALUE",
    "base class": "class A:\n x = property(lambda _: VALUE)\nclass B(A): pass\nmethod = B()",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass method:\n x: int = VALUE",
    "enum": "import enum\nclass A(enum.Enum):\n x = VALUE\nmethod = A.x",
}

PRINT_DIGESTS = """
import json, sys
from tascs_ref.simulation.fingerprint import Fingerprint
for source in json.load(sys.stdin):
    exec(source, namespace := {"__name__": "__main__"})
    print(Fingerprint(namespace["method"]).digest)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.jsonl"


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Return a function that writes and imports the module `user_module`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def write_module(source):
        (tmp_path / "user_module.py").write_text(source)
        sys.modules.pop("user_module", None)
        importlib.invalidate_caches()
        return importlib.import_module("user_module")

    yield write_module
    sys.modules.pop("user_module", None)


def compute_digest(source):
    exec(source, namespace := {"__name__": "__main__"})
    fingerprint = Fingerprint(namespace["method"])
    assert fingerprint.opaque_type is None
    return fingerprint.digest


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_fingerprint_changes_with_behaviour_only(source):
    expected = compute_digest(source.replace("VALUE", "1"))
    assert compute_digest("# Comment.\nunused = 2\n" + source.replace("VALUE", "1")) == expected
    assert compute_digest(source.replace("VALUE", "0")) != expected


@pytest.mark.slow
def test_fingerprint_is_the_same_in_another_process():
    sources = [source.replace("VALUE", "1") for source in SOURCES.values()]
    output = subprocess.check_output(
        [sys.executable, "-c", PRINT_DIGESTS],
        input=json.dumps(sources),
        text=True,
        env=os.environ | {"PYTHONHASHSEED": "random"},
    )
    assert output.split() == list(map(compute_digest, sources))


@pytest.mark.parametrize(
    "source",
    [
        "import user_module\ndef method(): return user_module.f()",
        "def method():\n from user_module import f\n return f()",
    ],
)
def test_fingerprint_follows_imports_of_user_modules(source, write_module):
    digests = []
    for value in 1, 1, 0:
        write_module(f"def f(): return {value}")
        digests.append(compute_digest(source))
    assert digests[0] == digests[1] != digests[2]


def test_edited_method_is_recomputed_and_never_mixed(path, capsys):
    def run_with_gamma(gamma, replications, **options):
        methods = {"fixed": tascs_ref.fit, "edited": lambda X, Y: tascs_ref.fit(X, Y, gamma=gamma)}
        return run_study(DESIGN, methods, replications, **options)

    run_with_gamma(1, 2, checkpoint=path)
    resumed = run_with_gamma(0, 4, checkpoint=path)
    assert_frame_equal(resumed.table(), run_with_gamma(0, 4).table(), check_exact=True)
    output = "".join(capsys.readouterr())
    assert "Reused 2 of 8 results" in output
    assert ("Recomputing 'edited'" in output, "Recomputing 'fixed'" in output) == (True, False)
    assert run_with_gamma(1, 2, checkpoint=path).reused == 4


@pytest.mark.parametrize("component", ["numpy's version", "tascs_ref"])
def test_results_of_another_version_are_recomputed(component, path, monkeypatch):
    run_study(DESIGN, tascs_ref.fit, 1, checkpoint=path)
    monkeypatch.setitem(get_environment(), component, get_environment()[component] + "0")
    assert run_study(DESIGN, tascs_ref.fit, 1, checkpoint=path).reused == 0


def test_edited_metric_or_design_function_is_recomputed(path):
    def count_reused(value, h):
        metrics, design = {"value": lambda estimate, sample: value}, Design(**SIZES, h=h)
        designs = {"name": lambda rng: design(rng)}
        return run_study(designs, tascs_ref.fit, 1, metrics=metrics, checkpoint=path).reused

    assert [count_reused(*pair) for pair in [(1, 0.5), (1, 0.5), (2, 0.5), (1, 0.6)]] == [
        0,
        1,
        0,
        0,
    ]


def test_method_without_a_fingerprint_is_never_reused(path, capsys):
    method = partial(lambda lock, X, Y: tascs_ref.fit(X, Y), threading.Lock())
    assert [run_study(DESIGN, method, 1, checkpoint=path).reused for _ in range(2)] == [0, 0]
    assert "refers to a lock" in capsys.readouterr().err


@dataclass(frozen=True)
class ScaledDesign(Design):
    scale: float = 1.0

    def draw(self, seed=0, replication=0):
        sample = super().draw(seed, replication)
        sample.Y[:] *= self.scale
        return sample


class RenamedDesign(Design):
    pass


def test_subclasses_have_their_own_rows_and_results(path):
    designs = [DESIGN, RenamedDesign(**SIZES), *(ScaledDesign(**SIZES, scale=s) for s in (1, 9))]
    run_study(DESIGN, tascs_ref.fit, 2, checkpoint=path)
    resumed = run_study(designs, tascs_ref.fit, 2, checkpoint=path)
    assert resumed.reused == 2
    assert_frame_equal(resumed.table(), run_study(designs, tascs_ref.fit, 2).table())
    rows = resumed.table().query("metric == 'coef_error'")
    assert list(rows["design"]) == ["Design", "RenamedDesign", "ScaledDesign", "ScaledDesign"]
    assert list(rows["estimate"] > 100) == [False, False, False, True]


def test_second_run_on_a_locked_checkpoint_raises(path):
    def start_second_run(completed, total):
        with pytest.raises(tascs_ref.InvalidOption, match="locked by another run"):
            run_study(DESIGN, tascs_ref.fit, 5, checkpoint=path)

    run_study(DESIGN, tascs_ref.fit, 2, checkpoint=path, progress=start_second_run)
    assert run_study(DESIGN, tascs_ref.fit, 5, checkpoint=path).reused == 2


def test_failure_is_retried(path, monkeypatch):
    def fit_if_memory_allows(X, Y):
        if "OUT_OF_MEMORY" in os.environ:
            raise MemoryError
        return tascs_ref.fit(X, Y)

    with monkeypatch.context() as patch:
        patch.setenv("OUT_OF_MEMORY", "1")
        (record,) = run_study(DESIGN, fit_if_memory_allows, 1, checkpoint=path).records
    assert record.error.startswith("MemoryError")
    assert path.read_bytes() == b""
    assert run_study(DESIGN, fit_if_memory_allows, 1, checkpoint=path).records[0].error is None


@pytest.mark.slow
def test_workers_never_run_another_version_of_a_module(write_module):
    source = "VALUE = %d\ndef method(X, Y): return {'coef': VALUE + 0 * X.T @ Y}"
    for value in 0, 1:
        module = write_module(source % value)
        study = run_study(DESIGN, module.method, 2, workers=2)
        assert {record.scores["pdr"] for record in study.records} == {value}
    module.VALUE = 2
    with pytest.raises(tascs_ref.InvalidOption, match=r"user_module\.VALUE differs"):
        run_study(DESIGN, module.method, 2, workers=2)


def test_version_1_checkpoint_opens_with_a_warning_and_can_be_extended(stored, path, capsys):
    path.write_bytes(original := (stored / "study-v1.jsonl").read_bytes())
    expected = [json.loads(line)["scores"] for line in original.splitlines()[1:]]
    study = run_study(Design(), {"TASCs": tascs_ref.fit}, 2, checkpoint=path)
    assert (study.reused, [record.scores for record in study.records]) == (2, expected)
    assert "'TASCs' could not be checked" in capsys.readouterr().err
    assert path.read_bytes() == original

    def count_reused(design, method):
        return run_study(design, {"TASCs": method}, 3, checkpoint=path).reused

    assert [count_reused(Design(), tascs_ref.fit) for _ in range(2)] == [2, 3]
    assert path.read_bytes().startswith(original.replace(b'"version":1', b'"version":2'))
    assert count_reused(Design(), partial(tascs_ref.fit, gamma=1)) == 0
    assert count_reused([RenamedDesign(), Design(errors="t")], tascs_ref.fit) == 0


def test_version_1_error_is_retried(stored, path):
    content = (stored / "study-v1.jsonl").read_bytes()
    path.write_bytes(content.replace(b'"error":null', b'"error":"MemoryError: "', 1))
    study = run_study(Design(), {"TASCs": tascs_ref.fit}, 2, checkpoint=path)
    assert (study.reused, study.records[0].error) == (1, None)


def test_version_2_checkpoint_opens_and_is_kept(stored, path, capsys):
    path.write_bytes(original := (stored / "study-v2.jsonl").read_bytes())
    run_study(DESIGN, {"TASCs": lambda X, Y: {"coef": np.zeros((12, 2))}}, 1, checkpoint=path)
    assert "Recomputing 'TASCs'" in capsys.readouterr().err
    assert path.read_bytes().startswith(original)


def test_unrelated_file_is_rejected_as_checkpoint(path):
    path.write_text("unrelated")
    with pytest.raises(tascs_ref.InvalidData, match="not a study with seed 0"):
        run_study(DESIGN, tascs_ref.fit, 1, checkpoint=path)
    assert path.read_text() == "unrelated"
