"""Mends objects in the child of a fork, which has lost every thread but one."""

import os
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def _after_fork(self) -> None: ...


WATCHED: WeakSet[ForkAware] = WeakSet()


def mend_all() -> None:
    for watched in WATCHED:
        watched._after_fork()


os.register_at_fork(after_in_child=mend_all)
