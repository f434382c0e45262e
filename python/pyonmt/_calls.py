"""What surrounds a call of the library: its log, and Ctrl-C."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from . import _native

T = TypeVar("T")

# Python runs signal handlers only between waits, so none lasts longer.
WAIT_SECONDS = 0.05
LEVELS = (logging.INFO, logging.WARNING, logging.ERROR)


def forward_log() -> None:
    for level, message in _native.take_log():
        text = message.decode("utf-8", "backslashreplace")
        logging.getLogger("pyonmt").log(LEVELS[level], "%s", text)


def interruptibly(call: Callable[[], T]) -> T:
    """Makes a call that cannot be cancelled, but lets Ctrl-C abandon it.

    Only the main thread gets Ctrl-C, so it has another thread make the call. If abandoned, that
    thread runs to its end and drops the result.
    """
    outcome: Future[T] = Future()

    def run(outcome: Future[T]) -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    try:
        main = threading.main_thread()
        # While Python exits, the main thread counts as ended and can start no other.
        if threading.current_thread() is not main or not main.is_alive():
            return call()
        threading.Thread(target=run, args=(outcome,), name="pyonmt").start()
        while not wait([outcome], WAIT_SECONDS).done:
            forward_log()
        return outcome.result()
    finally:
        del outcome  # A traceback keeps this frame, and must not keep an abandoned result.
        forward_log()
