"""Random generators that are independent of job order and of the worker."""

import numpy as np

from tascs_ref.core.errors import InvalidOption
from tascs_ref.validation.fields import is_integer_at_least


def create_generator(seed: int, *keys: int) -> np.random.Generator:
    """Return the generator of one job. Its stream depends only on `seed` and `keys`."""
    if not is_integer_at_least(seed, 0):
        raise InvalidOption(f"seed must be an integer >= 0, not {seed!r}")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))
