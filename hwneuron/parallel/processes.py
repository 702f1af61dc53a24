"""Workers on this machine."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import loky

from hwneuron.parallel.task import Failure, perform, unable

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_payload = b""  # in a worker


class Processes:
    """An executor for each worker: a crash breaks a whole executor, and this way it is known whose item it was.

    Unlike multiprocessing's, loky's workers do not run the user's script again.
    """

    def __init__(self, payload: bytes, size: int) -> None:
        self._payload, self._size = payload, size
        self._scratch = tempfile.TemporaryDirectory(prefix="hwneuron-", ignore_cleanup_errors=True)
        self._idle: list[Any] = []
        self._busy: dict[Future[bytes], tuple[Any, bytes, bool]] = {}

    def size(self) -> int:
        return self._size

    def submit(self, item: bytes, again: bool = False) -> "Future[bytes]":
        while True:
            executor = self._idle.pop() if self._idle else self._executor()
            try:
                with _deaf_to_ctrl_c():
                    future = executor.submit(_perform_locally, item)
                    self._busy[future] = executor, item, again
                return future
            except loky.BrokenProcessPool:  # it died while idle
                executor.shutdown()

    def answer(self, future: "Future[bytes]") -> "bytes | Failure | Future[bytes]":
        """An item whose worker died gets one more try, since the cause may lie elsewhere."""
        (executor, item, again), error = self._busy.pop(future), future.exception()
        if isinstance(error, loky.BrokenProcessPool):
            executor.shutdown()
            _, found, codes = str(error).partition("The exit codes of the workers are ")
            status = f", with {codes.splitlines()[0].strip('{} ')}" if found else ""
            cause = f"its worker died twice{status}. It may have run out of memory: try fewer --jobs."
            return Failure(cause) if again else self.submit(item, again=True)
        self._idle.append(executor)
        if error:
            raise unable(error)
        return future.result()

    def close(self) -> None:
        for executor in (*self._idle, *(busy[0] for busy in self._busy.values())):
            executor.shutdown(kill_workers=True)
        self._scratch.cleanup()  # of what a killed worker leaves

    def _executor(self) -> Any:
        environment = _ONE_THREAD | {"TMPDIR": self._scratch.name}
        return loky.ProcessPoolExecutor(1, initializer=_settle, initargs=(self._payload, os.getpid()), env=environment)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal sends it to the workers too. One that is started here never hears it, even while it loads."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # its start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _settle(payload: bytes, parent: int) -> None:
    global _payload
    _payload = payload
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=die_with_parent, daemon=True).start()


def _perform_locally(item: bytes) -> bytes:
    return perform(_payload, item)
