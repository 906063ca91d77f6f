"""A function that meets changing numbers is run twice, so that it cannot tell them from plain ones.

The first run records. The second gets plain numbers, and must ask for the same operations. Where it
does not, it is the one that counts, and its numbers are pinned.
"""

from collections.abc import Callable
from typing import Any

from .. import _errors, _native
from .numbers import hint, pinned
from .session import Outcome, Session
from .settling import Settler


class Runner:
    """Runs the traces of one Function, and learns whether it must be given plain numbers."""

    def __init__(self) -> None:
        self._tells_numbers_apart = False
        self._changed_its_state = False  # in its last trace

    def run(self, new_session: Callable[[bool], Session], arguments: Any) -> Outcome:
        """`new_session` is told whether the function is to see changing numbers."""
        records = not (self._tells_numbers_apart or self._changed_its_state)
        session = new_session(records)
        finder = Settler(lambda number: number if records else pinned(number))
        arguments = finder.settle(arguments)
        session.has_shown = records and finder.has_found
        try:
            first: Outcome | Exception = session.run(*arguments)
        except Exception as error:
            if not session.has_shown:
                raise
            first = error
        finally:
            if session.has_shown:
                session.settle_outside()
            self._tells_numbers_apart |= session.watcher.inspects_numbers
        self._changed_its_state = _native.has_watch_ended()

        if isinstance(first, Exception) or (session.has_shown and session.watcher.inspects_numbers):
            self._take_back(session, first)
        elif not session.has_shown:
            return first
        elif self._changed_its_state:  # a second run would change it again; the plan serves once
            return first._replace(result=Settler(hint).settle(first.result))
        else:
            session.watcher.undo()  # so that a tally counts one trace

        _native.rewind()
        second = new_session(False).run(*Settler(hint).settle(arguments))
        if not second.is_as_before:
            _native.watch_in_vain()  # later traces will not ask for the data that the first run did
        self._tells_numbers_apart |= isinstance(first, Exception) or not second.is_as_before
        return second

    def _take_back(self, session: Session, first: Outcome | Exception) -> None:
        """A first run that may have gone another way than with plain numbers."""
        _native.pin_shown()
        if session.watcher.undo():
            return
        self._changed_its_state = True
        if isinstance(first, Exception):
            raise first
        raise _errors.TypeError(
            f"{session.name}: it asks for the type or identity of a number that changes, and it "
            "changes state that cannot be put back; from now on it is given plain numbers"
        )
