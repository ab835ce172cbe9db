"""A child process that exchanges lines over pipes, and may hang, crash or flood its stdout."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

STDERR_TAIL_BYTES = 1000
"""The number of trailing bytes of the child's stderr that are kept for error messages."""

GRACE_SECONDS = 1.0
"""The time that a child has to exit before it is killed."""

POLL_SECONDS = 0.1
"""The longest blocking wait. A signal that does not interrupt a wait is handled only after it."""


class ChildProcess:
    """One run of a command. Threads do the blocking I/O, so that every wait can time out."""

    def __init__(self, command: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self.stderr_tail = b""
        self.reply_seconds = 0.0
        """The time from the end of the last request to the end of its reply."""
        # `terminate` joins all three threads, and a signal can call it before any exchange.
        self.writer = self.reader = self.stderr_reader = _start_thread(self._read_stderr)

    def exchange_line(self, request: bytes, max_bytes: int, timeout: float) -> bytes:
        """Send a line and return the reply.

        Raises:
            TimeoutError: No line arrived within `timeout` seconds.
            ChildProcessError: The output ended, or the line reached `max_bytes`.
        """
        stdin, stdout = self.process.stdin, self.process.stdout
        assert stdin is not None
        assert stdout is not None
        replies: list[bytes] = []
        sent_time = time.perf_counter()

        def write_request() -> None:
            nonlocal sent_time
            with suppress(OSError):  # The reader reports a child that has exited.
                stdin.write(memoryview(request)[:-1])
                stdin.flush()
                sent_time = time.perf_counter()  # The child cannot start before the newline.
                stdin.write(request[-1:])
                stdin.flush()

        def read_reply() -> None:
            replies.append(stdout.readline(max_bytes))
            self.reply_seconds = time.perf_counter() - sent_time

        self.writer, self.reader = _start_thread(write_request), _start_thread(read_reply)
        deadline = time.monotonic() + timeout
        while self.reader.is_alive():
            if (remaining := deadline - time.monotonic()) <= 0:
                raise TimeoutError(
                    f"No reply in {timeout:g} s: the program is slow, blocked, or did not flush."
                )
            self.reader.join(min(remaining, POLL_SECONDS))
        line = b"".join(replies)
        if len(line) == max_bytes:
            raise ChildProcessError(
                f"The program wrote {max_bytes:,} bytes without ending the line."
            )
        if not line:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_SECONDS)
            raise ChildProcessError(
                f"The program {_describe_exit_status(self.process.returncode)} without replying."
            )
        return line

    def terminate_process(self, graceful: bool) -> str:
        """Terminate the child's process group, and return the tail of its stderr."""
        self.writer.join(GRACE_SECONDS if graceful else 0)
        if graceful and self.process.stdin and not self.writer.is_alive():
            with suppress(OSError, subprocess.TimeoutExpired):
                self.process.stdin.close()
                self.process.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

        pipes = self.process.stdin, self.process.stdout, self.process.stderr
        for thread, pipe in zip((self.writer, self.reader, self.stderr_reader), pipes, strict=True):
            thread.join(GRACE_SECONDS)
            if pipe and not thread.is_alive():  # Closing a pipe that is in use would block.
                with suppress(OSError):
                    pipe.close()
        return self.stderr_tail.decode(errors="replace").strip()

    def _read_stderr(self) -> None:
        assert self.process.stderr is not None
        while chunk := os.read(self.process.stderr.fileno(), 2**16):
            self.stderr_tail = (self.stderr_tail + chunk)[-STDERR_TAIL_BYTES:]


def _start_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread


def _describe_exit_status(code: int | None) -> str:
    if code is None:
        return "closed its stdout"
    return f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
