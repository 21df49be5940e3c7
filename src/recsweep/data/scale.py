"""The rating scale of the data, and its linear map onto the 1-5 scale on which every model trains."""

from typing import NamedTuple

import numpy as np

from recsweep.util.arrays import Floats, Mask

_MODEL_LOW = 1.0
_MODEL_HIGH = 5.0
MAX_SCORE = 1e3  # scores are on 1-5, or logits


class LinearMap(NamedTuple):
    """The map from a model's scores to the data's scale, in the form that kernels take.

    A score s is the rating `low` + (s - `origin`)·`stretch`, on a scale that ends at `high`.
    """

    origin: float
    stretch: float
    low: float
    high: float


class Scale(NamedTuple):
    """The scale of the interactions' values.

    Attributes:
        low: The lowest rating.
        high: The highest rating.
        liked_above: A value above this threshold is positive.
        is_implicit: Whether the data is implicit feedback. Its values are counts, every one is positive, and neither
            values nor scores are rescaled.
    """

    low: float
    high: float
    liked_above: float
    is_implicit: bool = False

    @classmethod
    def of(cls, ratings: Floats, liked_above: float | None, ends: tuple[float, ...] | None) -> "Scale":
        """Infer the scale from ratings.

        By default it runs from the lowest to the highest rating, and a rating above its midpoint is positive.
        """
        low, high = ends or (float(str(end)) for end in (ratings.min(), ratings.max()))  # 0.1, not 0.10000000149
        return cls(low, high, (low + high) / 2 if liked_above is None else liked_above)

    @property
    def line(self) -> LinearMap:
        """The map from a model's scores to this scale."""
        if self.is_implicit:
            return LinearMap(-MAX_SCORE, 1.0, -MAX_SCORE, MAX_SCORE)
        stretch = (self.high - self.low) / (_MODEL_HIGH - _MODEL_LOW)
        return LinearMap(_MODEL_LOW, stretch, float(self.low), float(self.high))

    def to_model(self, values: Floats) -> Floats:
        """Map ratings to 1-5. Counts are returned unchanged."""
        if self.is_implicit:
            return values
        line = self.line
        return (line.origin + (values - line.low) * (1 / line.stretch)).astype(np.float32)

    def liked(self, values: Floats) -> Mask:
        """Mark the positive values."""
        return values > np.float32(self.liked_above)

    def counts(self, values: Floats) -> Floats:
        """Return the number of events that each value represents: the count itself, or 1 for a rating."""
        return values if self.is_implicit else np.ones_like(values)


IMPLICIT = Scale(0, 1, 0, is_implicit=True)
