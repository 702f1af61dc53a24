"""One item of work, wherever it runs.

Everything travels by value: the work, with the data that it holds, once, and then each item and its result.
"""

import hashlib
import logging
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import cloudpickle
from threadpoolctl import threadpool_limits

from hwneuron.errors import HwneuronError, InputError, ToolError
from hwneuron.threads import ONE_CORE

T = TypeVar("T")
R = TypeVar("R")
_LOG = logging.getLogger(__name__)
# The limit on BLAS threads is the whole process's, so the threads of one Dask worker take turns.
_TURN = threading.Lock()


@dataclass(frozen=True)
class Failure:
    """Stands for an item's result. An exception itself may not survive the journey."""

    cause: str
    exit_status: int = 1
    repeats: bool = False  # it follows from the request, and not from an accident

    @staticmethod
    def of(error: Exception) -> "Failure":
        if isinstance(error, HwneuronError):
            return Failure(str(error), error.exit_status, not isinstance(error, ToolError))
        return Failure(f"{type(error).__name__}: {error}")


@cache
def code_digest() -> str:
    """Tells one hwneuron from another, also between releases."""
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def perform(payload: bytes, item: bytes) -> bytes:
    """What a worker does with one item."""
    digest, packed = pickle.loads(payload)
    if digest != code_digest():
        raise ToolError("a worker has another version of hwneuron. Install this one there, and restart the workers.")
    work = pickle.loads(packed)
    with _TURN, threadpool_limits(1):
        return cloudpickle.dumps(attempt(work, pickle.loads(item), one_core=True))


def attempt(work: Callable[[T], R], item: T, one_core: bool) -> R | Failure:
    token = ONE_CORE.set(one_core)
    try:
        return work(item)
    except Exception as error:
        _LOG.debug("An item failed.", exc_info=True)
        return Failure.of(error)
    finally:
        ONE_CORE.reset(token)


def pack(work: object) -> bytes:
    try:
        return pickle.dumps((code_digest(), cloudpickle.dumps(work)))
    except Exception as error:  # a user's function may hold anything
        raise InputError(f"the source cannot be sent to another process: {error}.") from None


def unable(error: BaseException) -> HwneuronError:
    """For what goes wrong outside the work itself, and so would for every item."""
    if isinstance(error, HwneuronError):
        return error
    return ToolError(f"a worker cannot load the work ({type(error).__name__}: {error}). Install what it lacks there.")
