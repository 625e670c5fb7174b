"""Turns the steps of several optimisers into the steps of the job."""

import weakref


class Rounds:
    """A step of the job is a round, in which each optimiser steps at most once."""

    def __init__(self) -> None:
        self._first: weakref.ref[object] | None = None
        self._members: set[int] = set()
        self._earlier_members: set[int] = set()

    def add(self, optimizer: object) -> int:
        """Returns the number of the job's steps that this optimiser's step shows."""
        key = id(optimizer)
        first = self._first() if self._first else None
        if first is not None and key not in self._members:
            self._members.add(key)
            return 0
        # A new optimiser that goes on alone has replaced the others. Its first step, which was
        # taken for a part of their last round, was one of its own.
        has_taken_over = (
            first is not None
            and first is not optimizer
            and bool(self._earlier_members)
            and key not in self._earlier_members
        )
        self._first = weakref.ref(optimizer)
        self._earlier_members, self._members = self._members, {key}
        return 2 if has_taken_over else 1
