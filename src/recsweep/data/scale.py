"""The user's rating scale, and the one line that maps it onto the 1-5 on which every model trains."""

from typing import NamedTuple

import numpy as np

from recsweep.util.arrays import Floats, Mask

_MODEL_LOW = 1.0
_MODEL_HIGH = 5.0
MAX_SCORE = 1e3  # scores are on 1-5, or logits


class LinearMap(NamedTuple):
    """A score s is the rating `low` + (s - `origin`)·`stretch`, on a scale that ends at `high`. Kernels take this."""

    origin: float
    stretch: float
    low: float
    high: float


class Scale(NamedTuple):
    """A log has no scale: its values are counts, each is a like, and neither they nor scores are mapped."""

    low: float
    high: float
    liked_above: float
    is_implicit: bool = False

    @classmethod
    def of(cls, ratings: Floats, liked_above: float | None, ends: tuple[float, ...] | None) -> "Scale":
        """Unless they are given, it ends at the lowest and the highest rating, and a like is above its middle."""
        low, high = ends or (float(str(end)) for end in (ratings.min(), ratings.max()))  # 0.1, not 0.10000000149
        return cls(low, high, (low + high) / 2 if liked_above is None else liked_above)

    @property
    def line(self) -> LinearMap:
        if self.is_implicit:
            return LinearMap(-MAX_SCORE, 1.0, -MAX_SCORE, MAX_SCORE)
        stretch = (self.high - self.low) / (_MODEL_HIGH - _MODEL_LOW)
        return LinearMap(_MODEL_LOW, stretch, float(self.low), float(self.high))

    def to_model(self, values: Floats) -> Floats:
        if self.is_implicit:
            return values
        line = self.line
        return (line.origin + (values - line.low) * (1 / line.stretch)).astype(np.float32)

    def liked(self, values: Floats) -> Mask:
        return values > np.float32(self.liked_above)

    def counts(self, values: Floats) -> Floats:
        """How many events each row stands for."""
        return values if self.is_implicit else np.ones_like(values)


IMPLICIT = Scale(0, 1, 0, is_implicit=True)
