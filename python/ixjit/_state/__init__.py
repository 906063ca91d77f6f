"""What a traced function reads apart from its arguments, so that a change to it is followed."""

from .watcher import Watcher

__all__ = ["Watcher"]
