"""The names of a fit's covariates and responses, and lookup by name or index."""

from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.core.results import Stage
from tascs_ref.validation.fields import is_integer_at_least
from tascs_ref.validation.labels import match_labels


def list_covariate_names(stage: Stage) -> list[str]:
    """Return the name of every covariate."""
    return list(map(stage.names.get_covariate, range(len(stage.coef))))


def list_response_names(stage: Stage) -> list[str]:
    """Return the name of every response."""
    return list(map(stage.names.get_response, range(len(stage.intercept))))


def resolve_index(parameter: str, key: int | str, names: list[str]) -> int:
    """Return the index in `names` of `key`, which is a name or a 0-based index."""
    allowed = f"a unique name or an index below {len(names)}"
    if isinstance(key, str):
        try:
            return match_labels([key], names, f"{parameter} to the fit", f"Pass {allowed}.")[0]
        except InvalidData as error:
            raise InvalidOption(str(error)) from None
    if not is_integer_at_least(key, 0) or key >= len(names):
        raise InvalidOption(f"{parameter} must be {allowed}, not {key!r}")
    return int(key)
