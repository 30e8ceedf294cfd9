"""The event loop on which users' async code runs.

It has a thread of its own, so a caller's running loop does not matter. It lasts as long as the process, because an
async client stays bound to the loop that first used it.
"""

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable
from typing import Any

from gate.limits import CallLimits

_SECONDS_TO_RESPOND = 1.0
_loops: list[asyncio.AbstractEventLoop] = []
_lock = threading.Lock()


def awaited(awaitable: Awaitable[Any], call: CallLimits) -> Any:
    """Wait for the result. When the limits run out, the task is cancelled."""
    loop = _running_loop()
    future = asyncio.run_coroutine_threadsafe(_outcome_of(awaitable), loop)
    while not concurrent.futures.wait([future], 0.05).done:
        if call.over:
            future.cancel()
            _drop_if_blocked(loop)
            call.check()
    result, error = future.result()
    if error:
        raise error
    return result


async def _outcome_of(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """The result or the exception. SystemExit would otherwise end the loop."""
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


def _running_loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, daemon=True).start()
        return _loops[0]


def _drop_if_blocked(loop: asyncio.AbstractEventLoop) -> None:
    """Give later calls a new loop if a coroutine blocks this one."""
    responded = threading.Event()
    with _lock:
        if loop in _loops:
            loop.call_soon_threadsafe(responded.set)
            if not responded.wait(_SECONDS_TO_RESPOND):
                _loops.clear()
