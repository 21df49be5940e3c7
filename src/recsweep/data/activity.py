"""Finding where the activity in timestamped data ends, ignoring a few late interactions that follow a gap."""

from typing import NamedTuple

import numpy as np

from recsweep.data.times import DAY, as_dates
from recsweep.util.arrays import Floats, Mask

_TAIL_SHARE = 0.1  # of the interactions, or of the distinct times
_SPARSITY_RATIO = 20  # outliers are this many times sparser in time than the interactions before them


def end_of_activity(dates: Floats) -> float:
    """Return the newest time, ignoring a sparse tail that follows a gap of more than a day.

    This handles late interactions that are too close to the rest to be rejected as outliers.
    """
    gaps = Gaps.of(dates)
    return gaps.first(gaps.lengths > DAY)


def active_period(times: Floats) -> list[float]:
    """Return the first time and the end of the activity, in seconds if the times are dates."""
    dates = as_dates(times)
    return [float(times.min()), float(times.max())] if dates is None else [float(dates.min()), end_of_activity(dates)]


class Gaps(NamedTuple):
    """The gaps between consecutive distinct times.

    Attributes:
        times: The distinct times, in order.
        middle: The index of the median interaction's time.
        precede_sparse_tail: For each gap, whether only a few interactions follow it, spread thinly in time.
    """

    times: Floats
    middle: int
    precede_sparse_tail: Mask

    @classmethod
    def of(cls, times: Floats) -> "Gaps":
        """Find the gaps between the times of these interactions."""
        distinct, counts = np.unique(times, return_counts=True)
        later = len(times) - np.cumsum(counts)[:-1]
        middle = int(np.count_nonzero(later > len(times) / 2))
        are_few = (later <= _TAIL_SHARE * len(times)) | (np.arange(len(later), 0, -1) <= _TAIL_SHARE * len(distinct))
        recent = counts[middle:].sum() - later
        starts = distinct[:-1]
        are_thin = (distinct[-1] - starts) * recent > _SPARSITY_RATIO * later * (starts - distinct[middle])
        return cls(distinct, middle, are_few & are_thin & (recent > 0))

    @property
    def lengths(self) -> Floats:
        """The length of each gap."""
        return np.diff(self.times)

    @property
    def are_unusual(self) -> Mask:
        """The gaps in the newer half of the data that are over twice as long as any earlier gap in that half.

        Such a gap is longer than the data's weekends and holidays.
        """
        lengths = self.lengths
        lengths[: self.middle] = 0
        return lengths > 2 * np.maximum.accumulate(np.append(0, lengths))[:-1]

    @property
    def exceed_earlier_period(self) -> Mask:
        """The gaps that are longer than the whole period before them.

        This test is lenient, because activity often begins slowly, and plain numbers need not be evenly spaced.
        """
        return self.lengths > self.times[:-1] - self.times[0]

    def first(self, chosen: Mask) -> float:
        """Return the start of the first chosen gap that only a sparse tail follows, or else the last time."""
        return float(self.times[np.append(chosen & self.precede_sparse_tail, True).argmax()])
