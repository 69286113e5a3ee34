"""A pytest plugin that records which lines of a repository ran, and who called whom."""

import inspect
import json
import os
import sys
import threading
from collections import defaultdict
from types import CodeType, FrameType, FunctionType
from typing import Any

ROOT, OUTPUT = os.getcwd() + os.sep, os.environ["ACCURACY_TRACE"]
RESUMED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

ran: defaultdict[str, set[int]] = defaultdict(set)
# The callee's file and first line, the caller's file and line, and how it got there.
calls: set[tuple[str, int, str, int, str]] = set()


def wraps(frame: FrameType, code: CodeType) -> bool:
    """Whether this is a decorator's wrapper: it takes anything, and holds the callee."""
    outer = frame.f_code
    if not outer.co_freevars or not outer.co_flags & inspect.CO_VARARGS:
        return False
    held = (frame.f_locals.get(name) for name in outer.co_freevars)
    return any(type(each) is FunctionType and each.__code__ is code for each in held)


def on_line(frame: FrameType, event: str, argument: object) -> Any:
    ran[frame.f_code.co_filename].add(frame.f_lineno)
    return on_line


def on_call(frame: FrameType, event: str, argument: object) -> Any:
    code = frame.f_code
    if not code.co_filename.startswith(ROOT):
        return None
    how = "resumed" if code.co_flags & RESUMED else "direct"
    inner, caller = code, frame.f_back
    while caller:
        place = (caller.f_code.co_filename, caller.f_lineno)
        if place[0].startswith(ROOT):
            wrapper = wraps(caller, inner)
            kind = "wrapper" if wrapper else how
            calls.add((code.co_filename, code.co_firstlineno, *place, kind))
            if not wrapper:
                break
        how, inner, caller = "through", caller.f_code, caller.f_back
    return on_line


def pytest_runtest_setup() -> None:
    """Python drops a tracer that raises, as one does when a test exhausts the stack."""
    sys.settrace(on_call)


def pytest_unconfigure() -> None:
    sys.settrace(None)
    cut = len(ROOT)
    lines = {path[cut:]: sorted(filter(None, each)) for path, each in ran.items()}
    edges = [(a[cut:], b, c[cut:], d, how) for a, b, c, d, how in list(calls) if d]
    with open(OUTPUT, "w") as file:
        json.dump({"ran": lines, "calls": sorted(edges)}, file)


# From the import on, so that calls made while the tests are collected count.
threading.settrace(on_call)
sys.settrace(on_call)
