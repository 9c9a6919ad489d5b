"""The session: onnxruntime's InferenceSession, on the simulated NPU."""

import functools
import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from . import _core, _model
from ._arrays import Array, input_array
from ._model import Model, NodeArg
from ._options import session_words
from ._program import Compiler, Program, Programs
from ._report import Report
from .errors import CheckFailed, InputError, UnsupportedModel

if TYPE_CHECKING:
    from ._fallback.runner import Fallback


class Session:
    """A model, or a compiled program, on one chip.

    `model` is a path, an `onnx.ModelProto` or the bytes of either file. `options` are those of
    `vnpu run`, with _ for -. With `host_fallback`, onnxruntime runs the nodes that the NPU cannot.
    With `timeline`, a report's page also shows the engines' timeline.

    A model with fixed shapes is compiled at once, and any other when its inputs arrive.
    """

    def __init__(
        self, model: Model, *, host_fallback: bool = False, timeline: bool = False, **options: Any
    ) -> None:
        self._compiler = Compiler(session_words(options), timeline)
        source, proto = _model.read(model)
        self._programs = Programs(source, self._compiler)
        self._only: Program | None = None  # if it serves every input
        self._fallback: Fallback | None = None
        self._latest: Program | None = None
        self._make_report: Callable[[], Report] | None = None
        self._of_thread = threading.local()
        self._inputs: list[NodeArg] = []
        self._outputs: list[NodeArg] = []

        if proto is None:
            self._compile_only()
            return
        self._inputs = [NodeArg.declared(each) for each in _model.declared_inputs(proto.graph)]
        self._outputs = [NodeArg.declared(each) for each in proto.graph.output]
        if host_fallback:
            self._fallback = _fallback_class()(source, proto, self._compiler, self._programs)
        elif _model.has_unknown_operators(proto):
            self._compile_only()  # which lists them
        elif all(map(_model.has_fixed_shape, _model.declared_inputs(proto.graph))):
            try:
                self._compile_only()
            except UnsupportedModel as error:
                if not any(node.needs_input_value for node in error.nodes):
                    raise

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def run(
        self,
        output_names: Sequence[str] | None = None,
        input_feed: Mapping[str, Any] | None = None,
    ) -> list[Array]:
        """Simulates a chip fresh from reset, and returns those outputs, or else all.

        Without `input_feed` the inputs are random, as in `vnpu run`. Timing mode gives no outputs.
        """
        self._keep(None)
        if isinstance(output_names, str | Mapping) or not isinstance(input_feed, Mapping | None):
            raise TypeError("run takes a list of output names or None, then a dictionary of inputs")
        wanted, feed = list(output_names or ()), input_feed or {}
        try:
            if self._fallback and self._fallback.is_needed(feed):
                self._latest = None
                inputs = [each.name for each in self._inputs]
                self._require_inputs(feed, inputs)
                _refuse_unknown("input", feed, inputs)
                _refuse_unknown("output", wanted, [each.name for each in self._outputs])
                outputs, report = self._fallback.run(feed)
            else:
                outputs, report = self._run_whole(wanted, input_feed)
        except CheckFailed as failure:
            failed = failure.report
            self._keep(None if failed is None else lambda: failed)
            raise
        self._keep(report)
        if not outputs:
            if wanted:
                raise InputError(f"timing mode computes no values, so there is no '{wanted[0]}'")
            return []
        return [outputs[name] for name in wanted or [each.name for each in self._outputs]]

    @property
    def report(self) -> Report:
        """That of the last run. A thread that has run this session sees that of its own."""
        own = self._of_thread
        make = getattr(own, "make_report", self._make_report)
        if make is None:
            raise InputError("there is no report until a run has finished; see also estimate()")
        # A report is built here and the one before it freed, so a run pays for neither.
        if getattr(own, "made_by", None) is not make:
            own.report, own.made_by = make(), make
        return own.report

    @property
    def compilations(self) -> int:
        """How many programs this session has compiled or loaded."""
        return self._compiler.counts["compilations"]

    def estimate(self, input_feed: Mapping[str, Any] | None = None) -> Report:
        """Predicts the cycles without simulating, for those inputs or else the last run's."""
        return self._program_like(input_feed).estimate()

    def save(
        self, path: str | os.PathLike[str], input_feed: Mapping[str, Any] | None = None
    ) -> None:
        """Writes the compiled program, for those inputs or else the last run's."""
        self._program_like(input_feed).save(os.fspath(path))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a vnpu.Session cannot be pickled or copied; make one in each process, from the model "
            "or from the program that save() writes"
        )

    def _compile_only(self) -> None:
        self._only = self._program_for({})
        self._describe(self._only)

    def _describe(self, program: Program) -> None:
        """Takes the inputs and outputs from the program, less the tensors that options observe."""
        options = self._compiler.options
        observed = {each.partition("=")[0] for each in options.get("expect", ())}
        observed.update(options.get("dump-tensor", ()))
        observed.difference_update(each.name for each in self._outputs)
        self._inputs = [NodeArg.compiled(each) for each in program.inputs.values()]
        self._outputs = [
            NodeArg.compiled(each)
            for each in program.outputs
            if each.name not in observed or not self._outputs
        ]

    def _run_whole(
        self, wanted: Sequence[str], input_feed: Mapping[str, Any] | None
    ) -> tuple[dict[str, Array], Callable[[], Report]]:
        feed = _arrays_of(input_feed or {})
        program = self._latest = self._program_for(feed)
        if not self._only and {"from", "to"} & self._compiler.options.keys():
            self._describe(program)
        if input_feed is not None:
            self._require_inputs(feed, program.inputs)
        _refuse_unknown("output", wanted, program.output_names)
        # The other inputs decide shapes, and are compiled in.
        outputs, report = program.run({name: feed[name] for name in program.inputs if name in feed})
        if self._fallback:
            return outputs, self._fallback.report_of_whole(report)
        return outputs, functools.partial(Report.of, report)

    def _program_for(self, feed: Mapping[str, Array]) -> Program:
        if self._only:
            _refuse_unknown("input", feed, self._only.inputs)
            return self._only
        try:
            return self._programs.get(feed)
        except InputError as error:
            if missing := feed and [each.name for each in self._inputs if each.name not in feed]:
                error.add_note(f"These inputs were not given: {', '.join(missing)}.")
            elif isinstance(error, UnsupportedModel) and not self._fallback:
                error.add_note("With host_fallback=True, onnxruntime runs what the NPU cannot.")
            raise

    def _program_like(self, input_feed: Mapping[str, Any] | None) -> Program:
        if self._fallback and self._fallback.is_needed(input_feed or {}) and not self._latest:
            raise InputError(
                "the model's parts and their shapes depend on its data, so it has no one program; "
                "run it, and see the estimate in its report"
            )
        if input_feed is None and self._latest:
            return self._latest
        return self._program_for(_arrays_of(input_feed or {}))

    def _require_inputs(self, feed: Mapping[str, Any], names: Iterable[str]) -> None:
        missing = [name for name in names if name not in feed]
        if missing and "input" not in self._compiler.options:
            _refuse_unknown("input", feed, [each.name for each in self._inputs] + list(names))
            raise InputError(f"these inputs were not given: {', '.join(missing)}")

    def _keep(self, make_report: Callable[[], Report] | None) -> None:
        self._of_thread.make_report = self._make_report = make_report


def estimate(model: Model, **options: Any) -> Report:
    """Does what `vnpu estimate` does. It needs no weights, and with `roofline` compiles nothing."""
    compiler = Compiler(session_words(options), purpose=_core.Purpose.estimate)
    return compiler.compile(_model.unread(model), {}).estimate()


def _arrays_of(feed: Mapping[str, Any]) -> dict[str, Array]:
    return {name: input_array(name, value) for name, value in feed.items()}


def _refuse_unknown(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            listed = ", ".join(dict.fromkeys(known))
            raise InputError(f"the model has no {kind} '{name}'; its {kind}s are: {listed}")


def _fallback_class() -> "type[Fallback]":
    try:
        from ._fallback.runner import Fallback
    except ModuleNotFoundError as error:
        if error.name != "onnxruntime":
            raise
        raise InputError("host_fallback needs onnxruntime: pip install onnxruntime") from None
    return Fallback
