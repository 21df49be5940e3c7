"""Search spaces: Hydra's sweep syntax, or a list of values, as Optuna distributions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, Override, QuotedString, RangeSweep
from hydra.errors import HydraException
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from recsweep.errors import UserError
from recsweep.redaction import public_address

Params = dict[str, Any]
MAX_TRIALS = 100_000
_SYNTAX = "Write 16, 16,32,64, 'range(8,65)' or 'tag(log,interval(1e-5,1e-2))', and quote text"


def parse(name: str, text: str) -> Override:
    """Parse an override's text with Hydra's grammar. `name` is used only in the error message."""
    try:
        return OverridesParser.create().parse_override(f"value={text}")
    except HydraException as error:
        raise UserError(f"{name}={public_address(text)} is neither a value nor a range. {_SYNTAX}.") from error


class Space:
    """A search space. Iterating over it gives the names of the searched settings.

    A cell is one combination of values, with a value for every setting.
    """

    def __init__(self, ranges: Mapping[str, str | list[Any]]) -> None:
        self.distributions = {name: _distribution(name, spec) for name, spec in ranges.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self.distributions)

    def __len__(self) -> int:
        return len(self.distributions)

    @property
    def size(self) -> float:
        """The number of cells, which is infinite if any setting is continuous."""
        return math.prod(math.inf if values is None else len(values) for values in map(self.values, self))

    def values(self, name: str) -> Sequence[Any] | None:
        """Return every value of a setting, or None if it is continuous."""
        match self.distributions[name]:
            case CategoricalDistribution(choices=choices):
                return choices
            case IntDistribution(low=low, high=high, step=step):
                return range(low, high + 1, step)
        return None

    def cells(self) -> Iterator[Params]:
        """Yield every cell of a finite space. The last setting changes fastest."""
        for values in product(*(self.values(name) or () for name in self)):
            yield dict(zip(self, values, strict=True))

    def key(self, params: Params) -> tuple[Any, ...]:
        """Return a hashable key that identifies the cell of these `params`."""
        return tuple(params[name] for name in self)

    def extremes(self, name: str) -> Sequence[Any]:
        """Return a setting's choices, or the two ends of its range. If these are valid, all its values are."""
        distribution = self.distributions[name]
        if isinstance(distribution, IntDistribution | FloatDistribution):
            return distribution.low, distribution.high
        return self.values(name) or ()

    def fraction(self, name: str) -> float | None:
        """Return a non-integer value inside a continuous range, or None for any other kind of range."""
        distribution = self.distributions[name]
        if not isinstance(distribution, FloatDistribution) or distribution.low == distribution.high:
            return None
        return distribution.low + min(distribution.high - distribution.low, 1) / math.pi

    def contains(self, name: str, value: Any) -> bool:
        """Check whether a value is among a setting's choices or inside its range."""
        values = self.values(name)
        if isinstance(values, tuple):
            return value in values
        low, high = self.extremes(name)
        return isinstance(value, int | float) and low <= value <= high and (values is None or value in values)

    def is_numeric(self, name: str) -> bool:
        """Check whether all of a setting's values are numbers. Booleans and null do not count as numbers."""
        return all(type(end) in (int, float) for end in self.extremes(name))

    def is_log(self, name: str) -> bool:
        """Check whether a setting is sampled on a log scale."""
        return getattr(self.distributions[name], "log", False)

    def spans_decades(self, name: str) -> bool:
        """Check whether a setting is best plotted on a log axis, as a list such as 0.001, 0.01, 0.1 is."""
        ends = self.extremes(name)
        are_positive = self.is_numeric(name) and min(ends) > 0
        return self.is_log(name) or (are_positive and max(ends) >= 100 * min(ends))


def _distribution(name: str, spec: str | list[Any]) -> BaseDistribution:
    try:
        return _choices(spec) if isinstance(spec, list) else _from_sweep_syntax(parse(name, spec))
    except (ValueError, TypeError) as error:
        raise UserError(f"{name}={spec} cannot be searched: {str(error).rstrip('.')}. {_SYNTAX}.") from error


def _from_sweep_syntax(override: Override) -> BaseDistribution:
    sweep = override.value()
    if not isinstance(sweep, ChoiceSweep | RangeSweep | IntervalSweep):
        raise ValueError("it is not a range")
    if sweep.tags - {"log"}:
        raise ValueError("the only tag is log")
    log = "log" in sweep.tags
    if isinstance(sweep, IntervalSweep):
        if isinstance(sweep.start, int) and isinstance(sweep.end, int):
            return IntDistribution(sweep.start, sweep.end, log=log)
        return FloatDistribution(sweep.start or 0.0, sweep.end or 0.0, log=log)
    if isinstance(sweep, RangeSweep):
        if not sweep.step or not 0 < (sweep.stop - sweep.start) / sweep.step <= MAX_TRIALS:  # type: ignore[operator]
            raise ValueError(f"a range has 1 to {MAX_TRIALS:,} values")
        if isinstance(whole := sweep.range(), range):
            return IntDistribution(min(whole), max(whole), log=log, step=abs(whole.step))
    values: list[Any] = list(override.sweep_iterator())
    return _choices([value.text if isinstance(value, QuotedString) else value for value in values])


def _choices(values: list[Any]) -> CategoricalDistribution:
    return CategoricalDistribution(list(dict.fromkeys(values)))
