"""Mutation testing of the core, the kernels and the judge.

Usage: python -m tests.mutation [--again] [PATTERN]

Each mutant runs in a fork that has the libraries loaded, against only the tests that reach its
line. mutmut is not used because it skips module constants, such as the thresholds. Unix only.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import pickle
import resource
import signal
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from importlib.machinery import SourceFileLoader
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["COVERAGE_CORE"] = "ctrace"  # The default core has no dynamic contexts.
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

import coverage
import pytest

from tests.mutation.operators import iter_mutants

ROOT = Path(__file__).parents[2]
SURVIVORS_PATH = ROOT / ".pytest_cache/survivors.json"
LIBRARIES = "hypothesis mpmath pandas pydantic scipy.stats sklearn.linear_model statsmodels.api"
SUBJECTS = {  # The mutated packages, and the tests that must fail.
    "core": (["core"], ["tests/core", "-m", "", "-k", "not generate"]),
    "kernels": (["kernels"], ["tests/kernels"]),
    "judge": (
        ["oracle/judging", "rounding"],
        [
            f"tests/oracle/test_{name}.py"
            for name in ("branches", "selections", "rounding", "judge", "search")
        ],
    ),
}
MIN_KILLED_FRACTION = 0.95


def run_in_fork(job):
    """Return the job's result, or None if it died."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            for stream in 1, 2:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            with open(writer, "wb") as pipe:
                pickle.dump(job(), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        result = pipe.read()
    os.waitpid(pid, 0)
    return pickle.loads(result) if result else None


def run_tests(arguments, plugin):
    os.environ["TASCS_HYPOTHESIS"] = "unshrunk"
    return pytest.main(["-x", "--tb=no", "-p", "no:cacheprovider", *arguments], [plugin])


def measure_baseline(arguments):
    """Run the tests unchanged. Return each test's seconds, and the tests that reach each line."""
    tracer, seconds = coverage.Coverage(data_file=None, source=[str(ROOT / "tascs_ref")]), {}

    class Plugin:
        def pytest_runtest_logstart(self, nodeid):
            tracer.switch_context(nodeid)

        def pytest_runtest_logreport(self, report):
            seconds[report.nodeid] = seconds.get(report.nodeid, 0) + report.duration

    tracer.start()
    failed = run_tests(arguments, Plugin())
    tracer.stop()
    data = tracer.get_data()
    return (
        None
        if failed
        else (seconds, {f: data.contexts_by_lineno(f) for f in data.measured_files()})
    )


def find_failing_test(mutant, tests):
    """Return the test that fails on the mutant, or "" if none does. A hang or a crash kills too."""
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    get_original_code, failed = SourceFileLoader.get_code, []
    SourceFileLoader.get_code = lambda self, name: (
        mutant.compile_module() if self.path == str(mutant.path) else get_original_code(self, name)
    )

    class Plugin:
        def pytest_collection_modifyitems(self, items):
            by_id = {item.nodeid: item for item in items}
            items[:] = [by_id[id] for id in tests]

        def pytest_runtest_logstart(self, nodeid):
            signal.alarm(5 + int(5 * tests[nodeid]))

        def pytest_runtest_logreport(self, report):
            failed.extend([report.nodeid] * report.failed)

    signal.alarm(30)
    code = run_tests(sorted({id.partition("::")[0] for id in tests}), Plugin())
    return failed[0] if failed else "an import" if code else ""


def find_survivors(job):
    """Run one file's mutants. The most recently failing tests run first, then the fastest."""
    batch, seconds, tests_by_line = job
    order, survivor_names = sorted(seconds, key=seconds.get), []
    for mutant in batch:
        covering_tests = {id for line in mutant.lines for id in tests_by_line.get(line, ())}
        at_import = covering_tests <= {""} or "" in covering_tests
        tests = {id: seconds[id] for id in order if at_import or id in covering_tests}
        failing_test = run_in_fork(lambda: find_failing_test(mutant, tests))  # noqa: B023 (it is called at once)
        if failing_test == "":
            survivor_names.append(mutant.name)
        elif failing_test in seconds:
            order.sort(key=lambda id: id != failing_test)
    return survivor_names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="as in 'core/features*'")
    parser.add_argument("--again", action="store_true", help="try only the last run's survivors")
    arguments = parser.parse_args()
    sys.dont_write_bytecode = False  # Otherwise each fork compiles every module again.
    for library in LIBRARIES.split():
        importlib.import_module(library)
    groups = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text())
    explained = {name for group in groups.values() for name in group["mutants"]}
    survivor_names = (
        set(json.loads(SURVIVORS_PATH.read_text())) if SURVIVORS_PATH.exists() else set()
    )
    passed = True

    for subject, (packages, tests) in SUBJECTS.items():
        files = [
            file for package in packages for file in (ROOT / "tascs_ref" / package).rglob("*.py")
        ]
        mutants_by_file = {
            f: [m for m in iter_mutants(f) if fnmatchcase(m.name, arguments.pattern)] for f in files
        }
        names = {mutant.name for batch in mutants_by_file.values() for mutant in batch}
        if not names:
            continue
        baseline = run_in_fork(lambda: measure_baseline(tests))  # noqa: B023
        seconds, tests_by_line = baseline or sys.exit("The tests fail without any mutant.")
        jobs = [
            (
                [m for m in batch if m.name in survivor_names or not arguments.again],
                seconds,
                tests_by_line.get(str(f), {}),
            )
            for f, batch in sorted(mutants_by_file.items(), key=lambda item: -len(item[1]))
        ]
        survivor_names -= names
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
            for survivors in pool.map(find_survivors, jobs):
                survivor_names.update(survivors)
                print(
                    "".join(f"{n}\n" for n in survivors if n not in explained), end="", flush=True
                )
        SURVIVORS_PATH.parent.mkdir(exist_ok=True)
        SURVIVORS_PATH.write_text(json.dumps(sorted(survivor_names)))
        killed, unexplained = len(names - survivor_names), len(names & survivor_names - explained)
        print(f"{subject}: {killed} of {len(names)} killed, {unexplained} survivors unexplained")
        counted = names - (survivor_names & set(groups["tuning"]["mutants"]))
        passed &= killed >= MIN_KILLED_FRACTION * len(counted) and not unexplained
    sys.exit(not passed)


if __name__ == "__main__":
    main()
