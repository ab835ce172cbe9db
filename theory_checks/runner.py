"""Running checks by name."""

import importlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.parallel import Workers, run_jobs
from tascs_ref.runtime.seeds import create_generator
from theory_checks.context import CheckContext, Finding, PlotPoint

CHECKS = {
    "claims": "lemma_s1 lemma_s2 lemma_s3 lemma_s4 theorem_1i theorem_1ii theorem_2 lemma_1 "
    "overfitting displays exact_laws tail_bounds",
    "errata": "margin limits unbounded neighbours sigma square sign type_iv",
}
CHECK_PACKAGES = {name: package for package, names in CHECKS.items() for name in names.split()}


@dataclass(frozen=True)
class CheckResult:
    """The results of one check. `title` and `description` come from its module's docstring."""

    name: str
    title: str
    description: str
    findings: list[Finding]
    points: list[PlotPoint]
    measurements: list[str]

    @property
    def unexpected_findings(self) -> list[Finding]:
        """The rejected claims, and the negative controls that were not rejected."""
        return [finding for finding in self.findings if finding.is_unexpected]

    @property
    def verdict(self) -> str:
        """The overall result. A simulation can be consistent with a limit, but cannot prove it."""
        if self.unexpected_findings:
            return "SURPRISE"
        return "consistent" if CHECK_PACKAGES[self.name] == "claims" else "reproduced"


def run_checks(
    names: Sequence[str] = (), seed: int = 0, full: bool = False, workers: Workers = 1
) -> list[CheckResult]:
    """Run the named checks, or all if `names` is empty. Each has its own random stream."""
    if unknown := set(names) - set(CHECK_PACKAGES):
        raise InvalidOption(
            f"there is no check {unknown.pop()!r}; there are {', '.join(CHECK_PACKAGES)}"
        )
    jobs = list(dict.fromkeys(names or CHECK_PACKAGES))
    return list(
        run_jobs(partial(_run_named_check, seed=seed, full=full), jobs, workers, progress=True)
    )


def _run_named_check(name: str, seed: int, full: bool) -> CheckResult:
    module = importlib.import_module(f"theory_checks.{CHECK_PACKAGES[name]}.{name}")
    context = CheckContext(create_generator(seed, zlib.crc32(name.encode())), full)
    module.run_check(context)
    title, _, description = str(module.__doc__).strip().partition("\n\n")
    return CheckResult(
        name, title, description, context.findings, context.points, context.measurements
    )
