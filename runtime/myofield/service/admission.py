"""A bounded queue: of calls, and of the bytes that they have sent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import grpc


class RefusedError(Exception):
    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class Admission:
    def __init__(self, most_calls: int, most_bytes: int) -> None:
        self.most_calls, self.most_bytes = most_calls, most_bytes
        self.calls = self.held_bytes = 0
        self.is_open = False
        self._lock = threading.Condition()

    def check_open(self) -> None:
        if not self.is_open:
            raise RefusedError(grpc.StatusCode.UNAVAILABLE, "the server is starting or stopping")

    @contextmanager
    def place(self) -> Iterator[Callable[[int], None]]:
        """Yields a function with which the call declares each message's bytes."""
        own_bytes = 0

        def hold(count: int) -> None:
            nonlocal own_bytes
            with self._lock:
                if self.held_bytes + count > self.most_bytes:
                    message = f"the calls in hand would pass the limit of {self.most_bytes:,} bytes"
                    raise RefusedError(grpc.StatusCode.RESOURCE_EXHAUSTED, message)
                self.held_bytes, own_bytes = self.held_bytes + count, own_bytes + count

        with self._lock:
            self.check_open()
            if self.calls >= self.most_calls:
                raise RefusedError(grpc.StatusCode.RESOURCE_EXHAUSTED, "the queue is full")
            self.calls += 1
        try:
            yield hold
        finally:
            with self._lock:
                self.calls, self.held_bytes = self.calls - 1, self.held_bytes - own_bytes
                self._lock.notify_all()

    def drain(self, seconds: float) -> None:
        """Wait until no call is in hand, or this long."""
        with self._lock:
            self._lock.wait_for(lambda: not self.calls, seconds)
