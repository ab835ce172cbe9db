"""The part of a study that runs in a worker: drawing a sample, and scoring methods on it."""

import copy
import inspect
import time
import uuid
from collections.abc import Callable, Mapping

from tascs_ref.core.errors import InvalidOption
from tascs_ref.simulation.design import Design, Sample
from tascs_ref.simulation.fingerprint import Fingerprint, get_environment
from tascs_ref.simulation.metrics import Metric, apply_metrics, score
from tascs_ref.simulation.named import NamedDesign, get_name

type Method = Callable[..., object]
"""`method(X, Y)` returns what `score` takes. One with a parameter `truth` also gets the sample."""

type Outcome = tuple[float, dict[str, float], str | None]
"""The seconds, scores and error message of one run."""

_local_runners: set[uuid.UUID] = set()
"""The runners that this process created, which need no check of their definitions."""

_checked_jobs: set[tuple[uuid.UUID, str]] = set()
"""The runner and the design name of each check that this worker has passed."""


class Runner:
    """The job of a study, which a worker receives: run some methods on one draw."""

    def __init__(
        self,
        methods: Mapping[str, Method],
        metrics: Mapping[str, Metric],
        seed: int,
        definitions: dict[str, str],
    ) -> None:
        self.methods, self.metrics, self.seed = methods, metrics, seed
        self.definitions, self.id = definitions, uuid.uuid4()
        _local_runners.add(self.id)

    def __call__(self, job: tuple[Design | NamedDesign, int, list[str]]) -> list[Outcome]:
        """Return the outcome of each named method. An error of a design or metric is raised."""
        design, replication, names = job
        key = self.id, design.name if isinstance(design, NamedDesign) else get_name(design)
        if self.id not in _local_runners and key not in _checked_jobs:
            self._check_definitions(design)
            _checked_jobs.add(key)
        sample = design.draw(self.seed, replication)
        return [self._run_method(self.methods[name], sample) for name in names]

    def _check_definitions(self, design: Design | NamedDesign) -> None:
        """Raise if this worker has imported other code than the process that started the study."""
        actual = Fingerprint((design, self.methods, self.metrics)).definitions | get_environment()
        for name, digest in actual.items():
            if self.definitions.get(name, digest) != digest:
                raise InvalidOption(
                    f"{name} differs between this process and a worker; restart the process or "
                    "the Dask workers with the same code and packages, or use workers=1"
                )

    def _run_method(self, method: Method, sample: Sample) -> Outcome:
        start = time.perf_counter()
        try:
            estimate = call_method(method, sample)
            seconds = time.perf_counter() - start
            scores = score(estimate, sample)
        except Exception as error:
            return time.perf_counter() - start, {}, f"{type(error).__name__}: {error}"
        if self.metrics:
            scores |= apply_metrics(self.metrics, estimate, _copy_sample(sample))
        return seconds, scores, None


def call_method(method: Method, sample: Sample) -> object:
    """Call `method` on a copy of `sample`, so that it cannot mutate other methods' input."""
    local_copy = _copy_sample(sample)
    truth = {"truth": local_copy} if "truth" in inspect.signature(method).parameters else {}
    return method(local_copy.X, local_copy.Y, **truth)


def _copy_sample(sample: Sample) -> Sample:
    return copy.deepcopy(sample, {id(sample.design): sample.design})  # The design is shared.
