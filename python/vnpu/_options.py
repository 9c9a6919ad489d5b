"""Turns keyword arguments into the command line's words."""

import difflib
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Real
from typing import Any

from . import _core

Words = dict[str, list[str]]

_KINDS = _core.option_kinds()


def option_name(keyword: str) -> str:
    """A name that Python reserves takes an underscore after it, as in `from_`."""
    return keyword.rstrip("_").replace("_", "-")


def word(value: Any) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if getattr(value, "ndim", 0) > 1:
        raise TypeError("an option takes a file, not an array; see numpy.save")
    if isinstance(value, Iterable):
        return "x".join(map(str, value))  # a shape
    return str(value)


def words(value: Any) -> list[str]:
    """One for each time that the command line would repeat the option."""
    if isinstance(value, Mapping):
        return [f"{key}={word(each)}" for key, each in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [word(each) for each in value]
    return [word(value)]


def option_words(name: str, value: Any) -> list[str]:
    """A timeout that is a bare number is in seconds."""
    return words(f"{value}s" if name.endswith("timeout") and isinstance(value, Real) else value)


def session_words(options: Mapping[str, Any]) -> Words:
    """Raises TypeError for an unknown name, and InputError for a wrong value."""
    given: Words = {}
    for keyword, value in options.items():
        name = option_name(keyword)
        kind = _KINDS.get(name)
        if kind is None:
            close = difflib.get_close_matches(name, _KINDS, 1)
            hint = f"; did you mean '{close[0].replace('-', '_')}'?" if close else ""
            raise TypeError(f"there is no option '{keyword}'{hint}")
        if value is None:
            continue
        if kind == "flag":
            if value not in (True, False):
                raise TypeError(f"the option '{keyword}' is True or False, not {value!r}")
            listed = ["true"] if value else []
        else:
            listed = option_words(name, value)
            if kind != "list" and len(listed) != 1:
                raise TypeError(f"the option '{keyword}' takes one value, not {value!r}")
        if listed:
            given[name] = listed
    _core.check_options(given)
    return given
