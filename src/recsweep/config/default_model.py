"""A command that names no model has two readings: the usual one, and the one for a log. Only its data can tell."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from recsweep.config.compose import model_of
from recsweep.config.overrides import split_arguments
from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.util.progress import note

_Composed = TypeVar("_Composed", Config, dict[str, Config])
FOR_LOGS = "model=ials"


class ByKind(Generic[_Composed]):
    """`for_logs` is the override that a log adds. A command that is wrong for any data is refused at once."""

    def __init__(self, compose: Callable[[list[str]], _Composed], arguments: Iterable[str], for_logs: str) -> None:
        self._compose: Callable[[list[str]], _Composed] = compose
        self._arguments = list(arguments)
        self._given = split_arguments(self._arguments)
        self._for_logs = for_logs
        self._refusal: UserError | None = None
        self._composed: _Composed
        try:
            self._composed = compose(self._arguments)
        except UserError as error:
            if not self.awaits_data:
                raise
            self._refusal = error
            self._composed = self._in_spite_of(error)

    @property
    def configs(self) -> list[Config]:
        """Those to read the data by."""
        return list(self._composed.values()) if isinstance(self._composed, Mapping) else [self._composed]

    @property
    def awaits_data(self) -> bool:
        """Whether the data may turn out to be a log, and so change the reading."""
        return self._given.get("data") == "file" and not self._names_a_model()

    def settled(self, is_log: bool) -> _Composed:
        if is_log and not self._names_a_model():
            note(f"For a log, the default is {self._for_logs}.")
            return self._compose([self._for_logs, *self._arguments])
        if self._refusal:
            raise self._refusal
        return self._composed

    def _in_spite_of(self, error: UserError) -> _Composed:
        """The reading for a log. If that fails too, on something else than an unknown name, both faults are told."""
        try:
            return self._compose([self._for_logs, *self._arguments])
        except UserError as other:
            if other.message == error.message or " is not a setting" in other.message:
                raise error from None
            raise UserError(f"{error.message} If the data is a log: {other.message}") from None

    def _names_a_model(self) -> bool:
        """A sweep's file does so by any change to the model."""
        given = self._given
        return bool(given.keys() & {"model", "models", "task", "from"}) or (
            "sweeps" in given and model_of(given) != model_of({})
        )
