"""Calls into native code that Ctrl-C can interrupt."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from . import _core

T = TypeVar("T")

_LOG = logging.getLogger("vnpu")
_POLL_S = 0.1


def interruptibly(work: Callable[[], T], stop: Callable[[], None]) -> T:
    """Python handles signals only on its main thread, and only outside native code.

    So that thread waits while another works. If a signal's handler raises, `stop` is called and
    the work is left to end by itself.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[T] = Future()

    def perform() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=perform, name="vnpu").start()
        # A signal that the kernel gives to another thread does not end a wait.
        while not wait([outcome], _POLL_S).done:
            pass
    except BaseException:
        stop()
        raise
    return outcome.result()


def call_library(work: Callable[[_core.Call], T], *, is_brief: bool = False) -> T:
    """What the command would print meanwhile goes to the logger "vnpu"."""
    call = _core.Call()
    try:
        return work(call) if is_brief else interruptibly(lambda: work(call), call.stop)
    finally:
        if log := call.log:
            _LOG.info("%s", log.rstrip())
