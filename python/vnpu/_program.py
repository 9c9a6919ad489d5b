"""Compiled programs, and the cache that holds one for each set of shapes."""

import sys
import threading
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from . import _core
from ._arrays import Array, to_array, to_tensor
from ._cache import Cache
from ._calls import call_library
from ._model import Source
from ._options import Words
from ._report import Report
from .errors import CheckerWarning, CheckFailed

Feed = Mapping[str, Array]

_CACHED_PROGRAMS = 16
# Ctrl-C can wait for a run that is shorter than this, which saves starting a thread.
_BRIEF_S = 0.2
_RUNNING: set[int] = set()  # the threads that are in a run


@dataclass
class Compiler:
    """A session's options, and how often it has compiled."""

    options: Words
    timeline: bool = False
    purpose: _core.Purpose = _core.Purpose.run
    counts: Counter[str] = field(default_factory=Counter)

    def changed(self, options: Words) -> "Compiler":
        """It shares this one's counts. An option with no words is left out."""
        return replace(self, options={k: v for k, v in (self.options | options).items() if v})

    def compile(self, source: Source, feed: Feed) -> "Program":
        """`feed` fixes the open extents, and has the values of any input that decides a shape."""
        tensors = {name: to_tensor(array) for name, array in feed.items()}
        file = source.path, source.shared_contents
        arguments = *file, self.options, tensors, self.purpose, self.timeline
        program = Program(call_library(lambda call: _core.load(call, *arguments)))
        self.counts["compilations"] += 1
        return program

    def survey(self, source: Source, feed: Feed) -> dict[str, _core.TensorInfo]:
        """Imports the model for the shapes of `feed` alone, and gives every tensor by its name."""
        shapes = {name: array.shape for name, array in feed.items()}
        arguments = source.path, source.contents or b"", self.options, shapes
        return {each.name: each for each in call_library(lambda c: _core.survey(c, *arguments))}


class Program:
    def __init__(self, session: _core.Session) -> None:
        self._session = session
        self._last_run_s = _BRIEF_S
        self.inputs = {each.name: each for each in session.inputs}
        self.outputs = session.outputs
        self.output_names = [each.name for each in self.outputs]

    def run(self, feed: Feed) -> tuple[dict[str, Array], _core.Report]:
        tensors = {name: to_tensor(array) for name, array in feed.items()}
        # While another thread runs, even a brief run may wait long for its turn to simulate.
        is_brief = self._last_run_s < _BRIEF_S and not _RUNNING
        started = time.monotonic()
        _RUNNING.add(thread := threading.get_ident())
        try:
            result = call_library(lambda call: self._session.run(call, tensors), is_brief=is_brief)
        finally:
            _RUNNING.discard(thread)
        # A run that ends in an error says nothing of how long the next will take.
        self._last_run_s = time.monotonic() - started
        warn_of(result.warnings)
        if not result.passed:
            report = Report.of(result.report)
            raise CheckFailed(f"a check failed:\n{report.text()}", report)
        outputs = {name: to_array(tensor) for name, tensor in result.take_outputs().items()}
        return outputs, result.report

    def estimate(self) -> Report:
        return Report.of(call_library(self._session.estimate).report)

    def save(self, path: str) -> None:
        self._session.save(path)


def warn_of(findings: Iterable[str]) -> None:
    for finding in findings:
        text = finding.strip().removeprefix("warning: ")
        warnings.warn(text, CheckerWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """For `warnings.warn`: that of the first frame outside this package."""
    frames = traceback.walk_stack(sys._getframe(1))
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    return next((level for level, name in enumerate(modules, 1) if not name.startswith("vnpu.")), 1)


def shapes_of(feed: Feed) -> Hashable:
    return frozenset((name, array.shape) for name, array in feed.items())


class Programs:
    """Those of one model: one for each set of shapes, and of the values that decide shapes."""

    def __init__(self, source: Source, compiler: Compiler) -> None:
        self._source = source
        self._compiler = compiler
        self._programs: Cache[Program] = Cache(_CACHED_PROGRAMS)
        self._compiled_in: frozenset[str] = frozenset()  # inputs whose values some program holds
        self._compiling = threading.Lock()

    def get(self, feed: Feed) -> Program:
        if program := self._programs.find(self._key(feed)):
            return program
        with self._compiling:
            if program := self._programs.find(self._key(feed)):
                return program
            program = self._compiler.compile(self._source, feed)
            self._compiled_in |= feed.keys() - program.inputs
            return self._programs.put(self._key(feed), program)

    def _key(self, feed: Feed) -> Hashable:
        names = self._compiled_in.intersection(feed)
        values = frozenset((name, feed[name].dtype, feed[name].tobytes()) for name in names)
        return shapes_of(feed), values
