"""Keep BLAS to one thread while a study runs. Its own would spin against ours."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class OneBlasThread:
    """One backend's hold on the limit, which is the whole process's and lasts while any has it."""

    _lock, _holders, _limit = threading.Lock(), 0, ExitStack()

    def __init__(self) -> None:
        self._libraries = ThreadpoolController()

    @contextmanager
    def held(self) -> Iterator[None]:
        shared = OneBlasThread
        with shared._lock:
            if not shared._holders:
                shared._limit.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            shared._holders += 1
        try:
            yield
        finally:
            with shared._lock:
                shared._holders -= 1
                if not shared._holders:
                    shared._limit.close()
