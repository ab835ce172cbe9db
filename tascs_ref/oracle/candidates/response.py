"""What one call of a candidate produces."""

from dataclasses import dataclass


class InputModified(Exception):
    """A Python candidate wrote into an argument. The message is the argument's name."""


@dataclass(frozen=True)
class Response:
    """The result of one call.

    Attributes:
        answer: The value that the candidate returned, or the exception that it raised.
        seconds: The duration of the call, without the oracle's copying, encoding and decoding.
        is_upper_bound: Whether `seconds` includes a program's own decoding and encoding, because
            the program did not report its time.
    """

    answer: object
    seconds: float = 0.0
    is_upper_bound: bool = False
