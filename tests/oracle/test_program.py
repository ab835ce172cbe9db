"""A child process that crashes, hangs or violates the protocol gets a verdict, and is killed."""

import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy

import tascs_ref
from tascs_ref import oracle
from tascs_ref.files.as_json import encode_json
from tascs_ref.oracle.candidates import serve
from tascs_ref.oracle.candidates.npy import load_arrays
from tascs_ref.oracle.candidates.program import scale_timeout
from tascs_ref.oracle.formats import encode_case
from tascs_ref.oracle.judging import Judge
from tascs_ref.oracle.judging.answers import REQUIRED_FIELDS

CASES = [oracle.Case.of(f"ebic/{k}", "", "ebic", 9.0, 9, 1, 0) for k in range(40)]

STUB_SOURCE = """
import json, os, subprocess, sys, time
input()
print(json.dumps({"protocol": 1, "functions": ["ebic"]}), flush=True)
for line in sys.stdin:
    id = json.loads(line)["id"]
    if %s:
        %s
    else:
        print(json.dumps({"id": id, "answer": 0}), flush=True)
"""


def start_stub(action, condition="id == 1", timeout=60):
    return oracle.Program([sys.executable, "-Sc", STUB_SOURCE % (condition, action)], timeout)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("sys.exit('out of memory')", "code 1 without replying. Its stderr ends:\nout of memory"),
        ("os.kill(os.getpid(), 9)", "was killed"),
        ("os.close(1); time.sleep(99)", "closed its stdout"),
        ("print('loading...', flush=True)", "'loading...' is not a valid reply"),
        ("os.write(1, b'\\xff\\n')", "is not a valid reply"),
        ("print('[' * 99999, flush=True)", "is not a valid reply"),
        ("""print('{"id": 7, "answer": 0}', flush=True)""", "requires the id 1"),
        ("""print('{"id": 1, "seconds": 1}', flush=True)""", "one of answer, refused"),
        ("""print('{"id": 1, "seconds": -1, "answer": 0}', flush=True)""", "seconds"),
        ("""print('{"id": 1, "error": "solver failed"}', flush=True)""", "solver failed"),
        ("while True: print('x' * 999, end='')", "without ending the line"),
        ("while True: print('x')", "is not a valid reply"),
    ],
)
def test_crash_affects_only_one_case(action, message):
    with start_stub(action) as program:
        first, second = oracle.check(program, CASES[:2]).results
    assert (first.label, second.label) == ("crashed", "pass")
    assert message in first.verdict.message


@pytest.mark.parametrize("action", ["time.sleep(99)", "while True: os.write(2, b'x' * 999)"])
def test_program_is_not_restarted_after_three_timeouts(action):
    with start_stub(action, condition="True", timeout=0.1) as program:
        results = oracle.check(program, CASES).results
    assert {result.label for result in results} == {"timed out"}
    assert ["No reply in 0.1 s" in r.verdict.message for r in results] == [True] * 3 + [False] * 37
    assert len(results[0].verdict.message) < 2000


@pytest.mark.slow
def test_shrinking_resets_the_failure_score():
    with start_stub("sys.exit(1)", condition="True") as program:
        assert oracle.check(program, CASES).results[-1].label == "timed out"
        assert oracle.shrink(program, CASES[0]).label == "crashed"


class ArrayLike:
    def __init__(self, value):
        self.value = value

    def __array__(self, dtype=None, copy=None):
        return np.array(self.value)


class IndexLike:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


def test_verdict_is_the_same_over_the_protocol_and_in_process(tmp_path):
    case = oracle.cases()[0]
    correct = {name: getattr(case.call(tascs_ref.fit), name) for name in REQUIRED_FIELDS}
    coef, supports = correct["coef"], correct["supports"]
    entries = [[i, j, coef[i, j]] for i, j in np.argwhere(coef)]
    for changes, ok in [
        ({"coef": coef.astype(np.longdouble)}, True),
        ({"coef": np.asfortranarray(coef)}, True),
        ({"coef": coef.astype(np.clongdouble)}, False),
        ({"coef": scipy.sparse.csr_array(coef)}, True),
        ({"coef": scipy.sparse.csr_array(coef[:-1])}, False),
        ({"coef": {"entries": entries}}, True),
        ({"coef": {"entries": np.array(entries)}}, True),
        ({"coef": {"entries": entries[1:]}}, False),
        ({"coef": ArrayLike(coef), "supports": list(map(ArrayLike, supports))}, True),
        ({"coef": ArrayLike([[1], []])}, False),
        ({"coef": [[10**400] * len(row) for row in coef]}, False),
        ({"supports": [list(map(IndexLike, support)) for support in supports]}, True),
        ({"refused": "no"}, False),
    ]:
        answer, request = correct | changes, encode_case(case, directory=str(tmp_path))
        reply = serve._create_reply({"fit": lambda *_, a=answer, **__: a}, request)
        decoded = load_arrays(json.loads(encode_json(reply)))
        direct, served = Judge()(case, answer), Judge()(case, decoded.get("answer", decoded))
        assert (direct.ok, served.ok, served.rule) == (ok, ok, direct.rule), changes


NPY_STUB_SOURCE = """
import json, os, shutil, sys
assert input() == '{"protocol":1}'
handshake = {"protocol": 1, "functions": ["conditional_targets"], "capabilities": ["npy", "other"]}
print(json.dumps(handshake), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    content = open(request["data"]["Y"]["npy"], "rb").read()
    assert b"'descr': '<f8', 'fortran_order': False" in content and content[6:8] == b"\\1\\0"
    path = request["directory"] + "/targets.npy"
    %s
    print(json.dumps({"id": request["id"], "seconds": 12.5, "answer": {"npy": path}}), flush=True)
"""


@pytest.mark.parametrize(
    ("action", "label"),
    [
        ("open(path, 'wb').write(content)", "pass"),
        ("open(path, 'wb').write(content[:-8] + bytes(8))", "fail"),
        ("open(path, 'wb').write(content[:-8])", "crashed"),
        ("open(path, 'wb').write(content + bytes(2**21))", "crashed"),
        ("open(path, 'wb').write(content.replace(b'<f8', b'|O8'))", "crashed"),
        ("os.mkdir(path)", "crashed"),
        ("path = 7", "crashed"),
    ],
)
def test_arrays_travel_as_npy_files_that_are_then_deleted(action, label, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Y = np.asfortranarray(np.arange(1, 13).reshape(6, 2))
    case = oracle.Case.of("", "", "conditional_targets", Y, Y, [])
    with oracle.Program([sys.executable, "-Sc", NPY_STUB_SOURCE % action]) as program:
        (result,) = oracle.check(program, [case]).results
    assert (result.label, list(tmp_path.iterdir())) == (label, [])
    assert ("Cannot read the .npy" in result.verdict.message) == (label == "crashed")
    assert (result.seconds == 12.5) == (label != "crashed")


@pytest.mark.parametrize(
    ("size", "expected"),
    [((200, 5000, 30), 60), ((500, 99_900, 100), 1800), ((1000, 1000, 1000), 600)],
)
def test_timeout_grows_with_the_case(size, expected):
    assert scale_timeout(60, *size) == expected


def test_child_that_never_reads_cannot_block_a_large_request():
    handshake = '{"protocol": 1, "functions": ["fit"]}'
    script = f"print({handshake!r}, flush=True); import time; time.sleep(99)"
    wide_cases = [case for case in oracle.cases(functions=["fit"]) if case.id == "size/wide-1030"]
    with oracle.Program([sys.executable, "-Sc", script], 0.2) as program:
        assert oracle.check(program, wide_cases).results[0].label == "timed out"


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")
def test_grandchildren_are_terminated():
    spawn = (
        "print(json.dumps({'id': id, 'answer': subprocess.Popen(['sleep', '99']).pid}), flush=True)"
    )
    with start_stub(spawn) as program:
        status = Path(f"/proc/{program['ebic'](9.0, 9, 1, 0)}/status")
        assert "sleep" in status.read_text()

    def is_running():
        try:
            return "zombie" not in status.read_text()
        except OSError:
            return False

    assert any(not is_running() or time.sleep(0.05) for _ in range(200))


@pytest.mark.parametrize("handshake", ['{"protocol": 2, "functions": []}', "hello"])
def test_invalid_handshake_raises(handshake):
    with pytest.raises(ChildProcessError, match="is not a valid handshake"):
        oracle.Program([sys.executable, "-Sc", f"print({handshake!r})"])


@pytest.mark.slow
def test_memory_layout_reaches_a_python_child_and_survives_saving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("port.py").write_text(
        "def fit(X, Y, **options):\n    raise KeyError(X.flags.c_contiguous, X.flags.f_contiguous)"
    )
    flags_by_layout = {"C": (True, False), "F": (False, True), "strided": (False, False)}
    with oracle.Program.python("port:fit") as program:
        for layout, flags in flags_by_layout.items():
            oracle.save_case(replace(oracle.cases()[0], layout=layout), layout)
            (result,) = oracle.check(program, [oracle.load_case(layout)]).results
            assert result.verdict.message.endswith(f"KeyError: {flags}")
