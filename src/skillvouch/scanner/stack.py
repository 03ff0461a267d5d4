"""Keeping a result independent of how deep the caller's stack already is."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def with_full_stack(function: Callable[[], T]) -> T:
    """Call it, and if the stack runs out, call it again in a new thread, whose stack is empty."""
    try:
        return function()
    except RecursionError:
        from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()
