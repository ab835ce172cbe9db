"""A candidate in any language. ``docs/protocol.md`` defines the messages."""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from tascs_ref.core.errors import InvalidOption
from tascs_ref.files.as_json import describe_validation_error, encode_json
from tascs_ref.oracle.candidates.child import ChildProcess
from tascs_ref.oracle.candidates.npy import load_arrays, store_arrays
from tascs_ref.oracle.candidates.response import InputModified, Response
from tascs_ref.oracle.case import SIGNATURES, Case, Function
from tascs_ref.oracle.sizes import measure_axes

PROTOCOL_VERSION = 1

DEFAULT_TIMEOUT = 60.0
"""The timeout for one reply to a small case, in seconds."""

MIN_REPLY_BYTES = 2**20
"""The size limit of a reply is this, plus 200 bytes for each number that it could need."""

MAX_FAILURE_SCORE = 30
"""The score at which a program is not restarted. Consecutive crashes add 1, and timeouts 10."""

ERROR_TYPES: dict[str, type[Exception]] = {
    "refused": ValueError,
    "skipped": NotImplementedError,
    "error": ChildProcessError,
    "modified": InputModified,
}
"""The fields of a reply that replace `answer`, each with the exception that it stands for."""


class Handshake(BaseModel):
    """The program's first line."""

    protocol: Literal[1]
    functions: list[Function]
    capabilities: list[str] = []


class Reply(BaseModel, extra="forbid"):
    """Each later line: the request's id, optionally `seconds`, and exactly one other field."""

    id: int
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    answer: Any = None
    refused: str = ""
    skipped: str = ""
    error: str = ""
    modified: str = ""


class Program(Mapping[Function, Callable[..., object]]):
    """A command as a candidate. Use it in a `with` block, which terminates the process.

    It maps each function that the command implements to a Python function that calls it. A child
    that fails is terminated, and the next case starts a new one. `timeout` is the number of seconds
    for one reply to a small case, and grows with the size of a large one.

    Raises:
        OSError: The command cannot be started, or fails the handshake.
    """

    def __init__(self, command: Sequence[str], timeout: float = DEFAULT_TIMEOUT) -> None:
        if isinstance(command, str) or not command:
            raise InvalidOption(f"command must be a nonempty list of arguments, got {command!r}")
        if not 0 < timeout <= 1e6:
            raise InvalidOption(f"timeout must be above 0 and at most 1e6 s, got {timeout!r}")
        self.command, self.timeout = command, timeout
        self.child: ChildProcess | None = None
        self.request_ids = itertools.count(1)
        self.failure_score = 0
        self.handshake = self._start_child()

    @classmethod
    def python(cls, target: str, timeout: float = DEFAULT_TIMEOUT) -> Self:
        """Run `module:function`, or a module's functions, in a child process."""
        return cls([sys.executable, "-m", "tascs_ref.oracle.candidates.serve", target], timeout)

    def __getitem__(self, function: Function) -> Callable[..., object]:
        if function not in self.handshake.functions:
            raise KeyError(function)
        return partial(self._call_function, function)

    def __iter__(self) -> Iterator[Function]:
        return iter(self.handshake.functions)

    def __len__(self) -> int:
        return len(self.handshake.functions)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        self._stop_child(graceful=exception_type is None)

    def send_request(self, case: Case) -> Response:
        """Send `case`, and return the answer, or the exception that stands for any other result."""
        if self.failure_score >= MAX_FAILURE_SCORE:
            return Response(TimeoutError("Not run, as the program failed too many times in a row."))
        start = time.perf_counter()
        try:
            with tempfile.TemporaryDirectory(prefix="tascs-ref-") as directory:
                return self._exchange_case(case, Path(directory))
        except (TimeoutError, ChildProcessError) as error:
            return Response(error, time.perf_counter() - start, is_upper_bound=True)

    def reset_state(self) -> None:
        """Forget earlier failures and state: the next case starts a new process."""
        self._stop_child(graceful=True)
        self.failure_score = 0

    def _start_child(self) -> Handshake:
        self.child = ChildProcess(self.command)
        # Starting an interpreter can take far longer than any one case.
        return self._exchange_message(
            {"protocol": PROTOCOL_VERSION}, Handshake, MIN_REPLY_BYTES, max(self.timeout, 10)
        )

    def _stop_child(self, graceful: bool = False) -> str:
        child, self.child = self.child, None
        return child.terminate_process(graceful) if child else ""

    def _call_function(self, function: Function, *values: Any, **options: Any) -> object:
        answer = self.send_request(Case.of("", "", function, *values, **options)).answer
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _exchange_case(self, case: Case, directory: Path) -> Response:
        if self.child is None:
            self.handshake = self._start_child()
        data = dict(case.data)
        request: dict[str, Any] = {
            "id": next(self.request_ids),
            "function": case.function,
            "data": data,
            "options": case.options,
        }
        arrays = {name: np.asarray(data[name]) for name in SIGNATURES[case.function].arrays}
        if has_npy := "npy" in self.handshake.capabilities:
            data |= store_arrays(arrays, directory / "data")
            request |= {"directory": str(directory), "layout": case.layout}
        else:  # The encoder then converts one row at a time to Python floats, not the whole matrix.
            data |= {name: list(A) for name, A in arrays.items() if A.ndim == 2}

        n, p, q = (measure_axes(case).get(axis, 1) for axis in "npq")
        max_bytes = MIN_REPLY_BYTES + 200 * (n + p + q) * q
        reply = self._exchange_message(
            request, Reply, max_bytes, scale_timeout(self.timeout, n, p, q)
        )
        self.failure_score = 0

        answer = load_arrays(reply.answer, max_bytes) if has_npy else reply.answer
        for field in reply.model_fields_set & ERROR_TYPES.keys():
            answer = ERROR_TYPES[field](getattr(reply, field))
        assert self.child is not None
        return Response(answer, reply.seconds or self.child.reply_seconds, not reply.seconds)

    def _exchange_message[Message: (Handshake, Reply)](
        self, request: dict[str, Any], model: type[Message], max_bytes: int, timeout: float
    ) -> Message:
        """Send `request`, and read a reply of up to `max_bytes`. Stop a child that fails."""
        assert self.child is not None
        try:
            line = self.child.exchange_line(encode_json(request), max_bytes, timeout)
            return _parse_message(line, model, request.get("id"))
        except (TimeoutError, ChildProcessError) as error:
            self.failure_score += 10 if isinstance(error, TimeoutError) else 1
            stderr_tail = self._stop_child()
            raise type(error)(
                f"{error} Its stderr ends:\n{stderr_tail}" if stderr_tail else str(error)
            ) from None
        except BaseException:
            self._stop_child()
            raise


def scale_timeout(timeout: float, n: int, p: int, q: int) -> float:
    """Return `timeout`, increased in proportion to a large case's entries or multiplications."""
    return timeout * max(1, (n + q) * (p + q) / 2e6, n * q * (p + q) / 2e8)


def _parse_message[Message: (Handshake, Reply)](
    line: bytes, model: type[Message], id: int | None
) -> Message:
    try:
        parsed = model.model_validate_json(line)
    except ValidationError as error:
        problem = describe_validation_error(error)
    else:
        field_count = len(parsed.model_fields_set - {"id", "seconds"})
        if isinstance(parsed, Handshake) or (parsed.id, field_count) == (id, 1):
            return parsed
        problem = f"it requires the id {id}, and one of answer, refused, skipped and error"
    excerpt = line[:80].decode(errors="replace").strip()
    raise ChildProcessError(
        f"The line {excerpt!r} is not a valid {model.__name__.lower()} ({problem})."
    )
