"""Lends a library's contexts out, each to one call at a time."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from ._forks import WATCHED
from ._loader import Context, Error, Library

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Contexts(ABC):
    @abstractmethod
    def call(
        self, method: Callable[[Context, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Calls a method of `Context` on one that no other thread is using."""


class Pool(Contexts):
    """As many contexts as there have been calls at once. A deque's ends are atomic."""

    def __init__(self, library: Library, threads: int) -> None:
        self.library = library
        self.threads = threads
        self.first: Context | None = Context(library, threads)
        self.idle = deque([self.first])
        WATCHED.add(self)

    def call(
        self, method: Callable[[Context, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        try:
            context = self.idle.pop()
        except IndexError:
            context = self.create()
        try:
            return method(context, *arguments)
        finally:
            if context is self.first:
                self.idle.append(context)
            else:
                self.idle.appendleft(context)

    def create(self) -> Context:
        if self.first is None:
            self.first = context = Context(self.library, self.threads)
            return context
        # Where the first has a thread on every processor, more workers would only get in its way.
        return Context(self.library, self.threads or 1)

    def _after_fork(self) -> None:
        self.first = None
        self.idle.clear()


class Shared(Contexts):
    """The one context of a model with states, at which threads take turns."""

    def __init__(self, library: Library, threads: int) -> None:
        self.context = Context(library, threads)
        self.lock = threading.Lock()
        WATCHED.add(self)

    def call(
        self, method: Callable[[Context, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        with self.lock:
            return method(self.context, *arguments)

    def _after_fork(self) -> None:
        # If it was running at the fork, its states are half written, and the library refuses it.
        self.lock = threading.Lock()


class Unavailable(Contexts):
    """For a library that cannot run on this machine."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def call(
        self, method: Callable[[Context, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        raise Error(self.reason)
