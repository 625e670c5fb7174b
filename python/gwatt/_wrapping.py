"""Runs any kind of function inside a context manager."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Wrapper = Callable[..., Any]
Context = Callable[[], "AbstractContextManager[Any, None]"]


def within(context: Context, function: Function) -> Function:
    """A coroutine is inside from start to end, and a generator while it works on an item."""
    wrap = _plain
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    if inspect.iscoroutinefunction(function) or flags & inspect.CO_ITERABLE_COROUTINE:
        wrap = _coroutine
    elif inspect.isgeneratorfunction(function):
        wrap = _generator
    elif inspect.isasyncgenfunction(function):
        wrap = _async_generator
    return cast(Function, functools.wraps(function)(wrap(function, context)))


def _plain(function: Wrapper, context: Context) -> Wrapper:
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        with context():
            return function(*args, **kwargs)

    return wrapped


def _coroutine(function: Wrapper, context: Context) -> Wrapper:
    async def wrapped(*args: Any, **kwargs: Any) -> Any:
        with context():
            return await function(*args, **kwargs)

    return wrapped


def _generator(function: Wrapper, context: Context) -> Wrapper:
    def wrapped(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        resume, argument = inner.send, None
        while True:
            try:
                with context():
                    item = [resume(argument)]
            except StopIteration as stop:
                return stop.value
            try:
                # Popped, so that a batch is freed when its consumer drops it.
                resume, argument = inner.send, (yield item.pop())
            except BaseException as error:
                resume, argument = inner.throw, error

    return wrapped


def _async_generator(function: Wrapper, context: Context) -> Wrapper:
    async def wrapped(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        # The event loop closes the generators that it knows. It must leave the inner one to us.
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, lambda _: None)
        try:
            step = inner.asend(None)
        finally:
            sys.set_asyncgen_hooks(*hooks)
        while True:
            try:
                with context():
                    item = [await step]
            except StopAsyncIteration:
                return
            try:
                sent = yield item.pop()
            except BaseException as error:
                step = inner.athrow(error)
            else:
                step = inner.asend(sent)

    return wrapped
