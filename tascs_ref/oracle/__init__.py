"""Judge any implementation of TASCs. ``docs/oracle.md`` is the guide.

`suites` holds the cases, `candidates` runs the implementation on them, and `judging` judges each
answer. `checking` combines those three, and `outcome` is the pass/fail policy. `benchmark` times
the implementation beside the reference.
"""

from tascs_ref.oracle.benchmark import Benchmark, bench
from tascs_ref.oracle.candidates.program import Program
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.checking import as_pytest, check, judge, judge_step
from tascs_ref.oracle.formats import load_case, save_case
from tascs_ref.oracle.fuzzing import fuzz
from tascs_ref.oracle.outcome import Result
from tascs_ref.oracle.report import Report
from tascs_ref.oracle.shrinking import shrink
from tascs_ref.oracle.suites import cases
from tascs_ref.oracle.vectors import write_vectors
from tascs_ref.oracle.verdict import Status, Verdict

__all__ = [
    "Benchmark",
    "Case",
    "Program",
    "Report",
    "Result",
    "Status",
    "Verdict",
    "as_pytest",
    "bench",
    "cases",
    "check",
    "fuzz",
    "judge",
    "judge_step",
    "load_case",
    "save_case",
    "shrink",
    "write_vectors",
]
