"""Correct and incorrect implementations, each a few edits to `port.py` or `fast_port.py`."""

from functools import partial
from pathlib import Path
from types import ModuleType

from tascs_ref import oracle


class DeliberateRefusal(ValueError):
    """A `ValueError` that a port raises itself. One from NumPy is a crash that looks like one."""


def build_port(*edits, file_name="port.py"):
    """Return the port as a module, with each old text, new text pair applied."""
    source = Path(__file__).with_name(file_name).read_text(encoding="utf-8")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    module = ModuleType("variant")
    module.ValueError = DeliberateRefusal
    exec(source, module.__dict__)
    return module


build_fast_port = partial(build_port, file_name="fast_port.py")


def expose_crashes(function):
    """Wrap a port's `function`, so that only its own `ValueError` counts as a refusal."""

    def call_function(*arguments, **options):
        try:
            return function(*arguments, **options)
        except ValueError as error:
            if isinstance(error, DeliberateRefusal):
                raise
            raise RuntimeError(error) from error

    return call_function


def replay_state(fit, id):
    """Return the case `id`. If it tests state, first call `fit` on the case that precedes it."""
    cases = oracle.cases("scale" if id.startswith("scale/") else "quick", functions=["fit"])
    index = [case.id for case in cases].index(id)
    if cases[index].matches("*state/*-*"):
        cases[index - 1].call(fit)
    return cases[index]


def hide_stages(fit):
    """Wrap `fit` so that its answer has no `stages`, and is sorted."""

    def fit_without_stages(X, Y, **options):
        answer = fit(X, Y, **options)
        answer.pop("stages", None)
        return answer | {
            "supports": list(map(sorted, answer["supports"])),
            "edges": sorted(answer["edges"]),
        }

    return fit_without_stages


QR = "Q, R = np.linalg.qr(A)\n    return np.linalg.solve(R, Q.T @ y)"
FIRST_TIED = "(1 - 1e-10) * scores.max())[0]"
CONVERGENCE_TEST = "<= 20 * np.finfo(DTYPE).eps"
FLOAT32 = ("DTYPE = np.float64", "DTYPE = np.float32")
CHOLESKY = (
    QR,
    """L = np.zeros((A.shape[1],) * 2, dtype=A.dtype)
    for k, a in enumerate(A.T):  # One row at a time, as a fast implementation would.
        L[k, :k] = w = np.linalg.solve(L[:k, :k], A[:, :k].T @ a)
        L[k, k] = np.sqrt(max(a @ a - w @ w, np.finfo(DTYPE).eps * (a @ a)))
    return np.linalg.solve(L.T, np.linalg.solve(L, A.T @ y))""",
)

CORRECT_PORTS = {
    "qr": (),
    "cholesky": CHOLESKY,
    "svd": (QR, "return np.linalg.lstsq(A, y, rcond=1e-15)[0]"),
    "last of a tie": (FIRST_TIED, "(1 - 1e-10) * scores.max())[-1]"),
    "plain argmax": (FIRST_TIED, "scores.max())[0]"),
    "log-gammas, looser sweeps": (
        *("math.log(math.comb(p, k))", "G(p + 1) - G(k + 1) - G(p - k + 1)"),
        *("norm = np.linalg.norm", "norm, G = np.linalg.norm, math.lgamma"),
        *(CONVERGENCE_TEST, "<= 1e-12"),
    ),
}
SCREENING_ROUNDING = "return A.astype(np.float32)"
SCREENING_ERROR = "error = (n + 2) * 2.0**-23 * math.sqrt(n)"
BFLOAT16 = (SCREENING_ROUNDING, "return round_to_bfloat16(A)")
CORRECT_FAST_PORTS = {
    "float32 screening": (),
    "bfloat16 screening, last of a tie": (
        *BFLOAT16,
        *(SCREENING_ERROR, SCREENING_ERROR + " + 2.0**-6 * math.sqrt(n)"),
        *("shortlist[find_first_tied(scores)]", "shortlist[::-1][find_first_tied(scores[::-1])]"),
    ),
    "plain argmax, normal equations, looser sweeps": (
        *(SCREENING_ROUNDING, "return A"),
        *("return int(shortlist[find_first_tied(scores)])", "return int(estimates.argmax())"),
        *(QR, "return np.linalg.solve(A.T @ A, A.T @ y)"),
        *(".max() <= 1e-14", ".max() <= 1e-12"),
    ),
}
CORRECT_FLOAT32_PORTS = {"qr": FLOAT32, "cholesky": FLOAT32 + CHOLESKY}
