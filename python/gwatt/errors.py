"""gwatt's exceptions. Each message names the cause and the remedy."""

__all__ = [
    "AbsentError",
    "AlreadyExistsError",
    "Error",
    "InvalidArgumentError",
    "NoPermissionError",
]


class Error(Exception):
    """The base of the others."""


class InvalidArgumentError(Error, ValueError):
    pass


class AbsentError(Error, LookupError):
    """A GPU that was asked for is not there, or another lease holds it."""


class NoPermissionError(Error, PermissionError):
    pass


class AlreadyExistsError(InvalidArgumentError):
    """A different metric has that name."""


# By the numbers of gwatt_failure.
_BY_FAILURE = {
    1: Error,
    2: InvalidArgumentError,
    3: AbsentError,
    4: NoPermissionError,
    5: AlreadyExistsError,
}
