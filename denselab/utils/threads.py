"""Thread-based parallelism. Compiled calls release the GIL, so processes are not needed."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import cachetools
import cachetools.keys
from threadpoolctl import ThreadpoolController

_worker = threading.local()


@cache
def get_core_count() -> int:
    from joblib import cpu_count  # honours container quotas and CPU affinity, but is slow to import

    return cpu_count()


class _BlasLimiter:
    """A reference-counted, process-wide limit. Idle BLAS threads spin, which takes cores from the training threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._user_count = 0
        self._get_controller = cache(ThreadpoolController)

    @contextmanager
    def limit_threads(self) -> Iterator[None]:
        with self._lock:
            if not self._user_count:
                self._limit = self._get_controller().limit(limits=1, user_api="blas")
            self._user_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._user_count -= 1
                if not self._user_count:
                    self._limit.restore_original_limits()


limit_blas_threads = _BlasLimiter().limit_threads


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map `function` over `items`, in order. After an error or Ctrl-C, the others stop at `raise_if_cancelled`."""
    if len(items) <= 1 or get_core_count() == 1:
        return list(map(function, items))
    cancel_event = threading.Event()
    events = (*getattr(_worker, "cancel_events", ()), cancel_event)
    pool = ThreadPoolExecutor(get_core_count(), initializer=lambda: setattr(_worker, "cancel_events", events))
    with limit_blas_threads(), pool:
        try:
            return list(pool.map(function, items))
        finally:
            cancel_event.set()


def raise_if_cancelled() -> None:
    if any(event.is_set() for event in getattr(_worker, "cancel_events", ())):
        raise CancelledError


def cached(max_size: int = 64, key: Callable[..., Hashable] = cachetools.keys.hashkey) -> Any:
    """Return an LRU cache decorator under which a second thread waits for the first one's result."""
    return cachetools.cached(cachetools.LRUCache(max_size), key, condition=threading.Condition())
