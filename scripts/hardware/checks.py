"""The verdicts that steps give."""

from __future__ import annotations

from typing import NamedTuple

PASSED, FAILED, SKIPPED, MEASURED = "passed", "FAILED", "skipped", "measured"


class Check(NamedTuple):
    name: str
    verdict: str
    detail: str


class CannotRun(Exception):
    """Ends a step as skipped. The message is the reason."""


def expect(name: str, holds: bool, detail: str) -> Check:
    return Check(name, PASSED if holds else FAILED, detail)


def within(name: str, value: float | None, low: float, high: float, unit: str = "") -> Check:
    """An absent value fails."""
    shown = "absent" if value is None else f"{value:.5g} {unit}".strip()
    holds = value is not None and low <= value <= high
    return expect(name, holds, f"{shown}, expected {low:.5g} to {high:.5g}")


def near(name: str, value: float | None, expected: float, slack: float, unit: str = "") -> Check:
    return within(name, value, expected - slack, expected + slack, unit)


def skipped(name: str, reason: str) -> Check:
    return Check(name, SKIPPED, reason)


def measured(name: str, detail: str) -> Check:
    """A figure that nothing is expected of, and which therefore does not count as passed."""
    return Check(name, MEASURED, detail)
