"""Where requests for the coach wait, so that its search takes one thread at most."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tichujax.play.web import limits
from tichujax.support.errors import TichujaxError


class Desk:
    """Requests take turns, a message each. One whose page has left is dropped."""

    def __init__(self) -> None:
        self._thread, self._waiting = ThreadPoolExecutor(1), 0

    async def lines(self, work: Iterator[dict[str, Any]]) -> AsyncIterator[str]:
        """Each message as a line of JSON. The last is of the type "done" or "refusal"."""
        loop, last = asyncio.get_running_loop(), {"type": "done"}
        self._waiting += 1
        try:
            if self._waiting > limits.WAITING_FOR_THE_COACH:
                raise TichujaxError("the coach is busy with others: try again in a minute")
            while message := await loop.run_in_executor(self._thread, next, work, None):
                yield f"{json.dumps(message)}\n"
        except TichujaxError as refusal:
            last = {"type": "refusal", "reason": str(refusal)}
        except Exception:
            logging.getLogger(__name__).exception("the coach has failed")
            last = {"type": "refusal", "reason": "the coach has failed: the server's log says why"}
        finally:
            self._waiting -= 1
        yield f"{json.dumps(last)}\n"
