"""Handing out items, and deciding whether workers are worth their start."""

import logging
import multiprocessing
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from typing import Self

import cloudpickle
import loky
from threadpoolctl import threadpool_limits

from hwneuron.arguments import whole
from hwneuron.errors import InputError
from hwneuron.parallel.cluster import Cluster, connected
from hwneuron.parallel.processes import Processes
from hwneuron.parallel.task import Failure, R, T, attempt, pack

_LOG = logging.getLogger(__name__)
_WORTH_STARTING = 2.0  # the seconds that local workers must save


class Workers:
    """At most `jobs` items at a time: by default one on each local core, or on each of the scheduler's workers."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        self._jobs = None if jobs is None else whole("the number of jobs", jobs, 1)
        self._address, self._client, self._stack = scheduler, None, ExitStack()

    def __enter__(self) -> Self:
        if self._address is not None:
            self._client = self._stack.enter_context(connected(self._address))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(
        self,
        work: Callable[[T], R],
        items: Iterable[T],
        seconds: Callable[[T], float],
        done: Callable[[T, R | Failure], Sequence[T]],
    ) -> None:
        """Calls `done` here with each result as it comes. It may give more items.

        `seconds` is a rough guess at an item's time. It decides only whether workers start, and in what order they
        take the items.
        """
        queue = deque(items)
        payload = pack(work) if self._client else self._run_here(work, queue, seconds, done)
        if not (queue and payload):
            return
        pool = Cluster(self._client, payload) if self._client else Processes(payload, _cores())
        running: dict[Future[bytes], T] = {}
        with closing(pool):
            while queue or running:
                # The longest first, so that the last ones leave no core idle for long.
                queue, room = deque(sorted(queue, key=seconds, reverse=True)), self._limited(pool.size())
                while queue and len(running) < room:
                    item = queue.popleft()
                    running[pool.submit(cloudpickle.dumps(item))] = item
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    item, answer = running.pop(future), pool.answer(future)
                    if isinstance(answer, Future):
                        running[answer] = item
                    else:
                        queue += done(item, answer if isinstance(answer, Failure) else pickle.loads(answer))

    def _run_here(
        self,
        work: Callable[[T], R],
        queue: deque[T],
        seconds: Callable[[T], float],
        done: Callable[[T, R | Failure], Sequence[T]],
    ) -> bytes | None:
        """Until the queue is empty, or workers would pay. It then gives the work, packed for them."""
        cores = self._limited(_cores())
        taken = guessed = 1.0  # so that a slow first item, which loads libraries, does not count for too much
        with threadpool_limits(1):
            while queue:
                guesses = list(map(seconds, queue))
                saved = sum(guesses) - max(sum(guesses) / cores, *guesses)
                if saved * taken / guessed > _WORTH_STARTING:
                    try:
                        return pack(work)
                    except InputError as error:
                        _LOG.warning("Using one core, since %s", error)
                        cores = 1
                item, start = queue.popleft(), time.monotonic()
                more = done(item, attempt(work, item, one_core=cores == 1))
                queue.extendleft(reversed(more))
                if not more:
                    taken, guessed = taken + time.monotonic() - start, guessed + guesses[0]
        return None

    def _limited(self, count: int) -> int:
        return min(count, self._jobs or count)


def _cores() -> int:
    """Those that affinity and a container's quota allow. A daemon, such as a Pool's worker, may have no children."""
    return 1 if multiprocessing.current_process().daemon else loky.cpu_count()
