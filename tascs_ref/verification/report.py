"""The result of a verification."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix
from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.runtime.text import format_table


@dataclass
class Check:
    """One kind of comparison, and its largest error.

    Attributes:
        verifier: The source of the expected values.
        name: What was compared.
        count: How many values were compared.
        error: The largest error: absolute for EBIC, otherwise relative to the quantity's scale.
        ratio: The largest error as a fraction of its rounding error bound. Above 1 is a failure.
        note: Why values were skipped, or the location of the first failure.
    """

    verifier: str
    name: str
    count: int = 0
    error: float = 0.0
    ratio: float = 0.0
    note: str = ""

    @property
    def ok(self) -> bool:
        """Whether rounding explains every error."""
        return self.ratio <= 1

    @property
    def status(self) -> str:
        """One of "pass", "FAIL", or "skipped" when nothing was compared."""
        return "FAIL" if not self.ok else "pass" if self.count else "skipped"

    def compare_absolute(self, actual: ArrayLike, expected: ArrayLike, bound: ArrayLike) -> None:
        """Record absolute errors."""
        actual, *arrays = np.broadcast_arrays(actual, expected, bound, 1.0)
        self.compare_bounded(actual, BoundedArray(*arrays))

    def compare_bounded(self, actual: Matrix, expected: BoundedArray) -> None:
        """Record relative errors."""
        ratios, errors = expected.compute_errors(actual)
        self.count += int(np.count_nonzero(expected.scale))
        self.error = max(self.error, float(errors.max(initial=0)))
        self.ratio = max(self.ratio, float(ratios.max(initial=0)))

    def require_condition(self, condition: bool, failure_message: str = "") -> None:
        """Record a condition that must be true."""
        self.count += 1
        if not condition:
            if self.ok and failure_message:
                self.note = f"{failure_message}."
            self.error = self.ratio = math.inf


@dataclass(frozen=True, repr=False)
class Report:
    """All checks of one fit. It is true if none failed, and prints as a table."""

    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether no check failed."""
        return all(check.ok for check in self.checks)

    @property
    def verdict(self) -> str:
        """The outcome, as text."""
        if not self.ok:
            return "Verification FAILED."
        return (
            "Verified. That means the arithmetic is right, not that the effects and edges are real."
        )

    @property
    def notes(self) -> list[str]:
        """The notes of all checks."""
        return [f"{check.verifier}: {check.note}" for check in self.checks if check.note]

    def list_rows(self) -> Sequence[Sequence[str]]:
        """Return the column names, and then a row for each check."""
        column_names = ("Verifier", "Check", "Values", "Largest error", "Of its bound", "Result")
        return [column_names] + [
            (c.verifier, c.name, f"{c.count:,}", f"{c.error:.1e}", f"{c.ratio:.2g}", c.status)
            if c.count
            else (c.verifier, c.name, "", "", "", c.status)
            for c in self.checks
        ]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join([*format_table(self.list_rows()), *self.notes, self.verdict])
