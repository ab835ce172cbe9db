"""The optional dependencies of the competitors."""

from importlib.util import find_spec

from tascs_ref.core.errors import InvalidOption

REQUIREMENTS = {
    "dml": ("sklearn", "sklearn"),
    "amcr": ("sklearn", "sklearn"),
    "lasso": ("sklearn", "sklearn"),
    "abess": ("abess", "bench"),
}
"""The module that a method imports, and the extra of this package that installs it."""


def check_installed(name: str) -> None:
    """Raise `InvalidOption`, naming the extra, if `METHODS[name]` needs a missing library."""
    if name in REQUIREMENTS:
        module, extra = REQUIREMENTS[name]
        if find_spec(module) is None:
            raise InvalidOption(
                f"the method {name!r} requires the extra `{extra}` of this package, "
                f"which installs {module}"
            )
