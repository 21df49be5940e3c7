"""Where the activity in a log ends: the gaps between its times, and the few late rows that follow a gap."""

from typing import NamedTuple

import numpy as np

from recsweep.data.times import DAY, as_dates
from recsweep.util.arrays import Floats, Mask

_FEW = 0.1  # of the rows, or of the distinct times
_THINNER = 20  # strays are this many times thinner in time than the rows before them


def end_of_activity(dates: Floats) -> float:
    """The newest time, less any few stragglers that follow a pause: those too near to be refused as strays."""
    gaps = Gaps.of(dates)
    return gaps.first(gaps.lengths > DAY)


def active_period(times: Floats) -> list[float]:
    """From the first time to the end of the activity, in seconds if they are dates."""
    dates = as_dates(times)
    return [float(times.min()), float(times.max())] if dates is None else [float(dates.min()), end_of_activity(dates)]


class Gaps(NamedTuple):
    """The gaps between the distinct times. `end_thinly` marks those that only a few, thinly spread rows follow."""

    times: Floats
    middle: int
    end_thinly: Mask

    @classmethod
    def of(cls, times: Floats) -> "Gaps":
        distinct, counts = np.unique(times, return_counts=True)
        later = len(times) - np.cumsum(counts)[:-1]
        middle = int(np.count_nonzero(later > len(times) / 2))
        are_few = (later <= _FEW * len(times)) | (np.arange(len(later), 0, -1) <= _FEW * len(distinct))
        recent = counts[middle:].sum() - later
        starts = distinct[:-1]
        are_thin = (distinct[-1] - starts) * recent > _THINNER * later * (starts - distinct[middle])
        return cls(distinct, middle, are_few & are_thin & (recent > 0))

    @property
    def lengths(self) -> Floats:
        return np.diff(self.times)

    @property
    def are_unusual(self) -> Mask:
        """Twice as long as any before, in the newer half of the rows: so longer than weekends and holidays."""
        lengths = self.lengths
        lengths[: self.middle] = 0
        return lengths > 2 * np.maximum.accumulate(np.append(0, lengths))[:-1]

    @property
    def exceed_the_rest(self) -> Mask:
        """Longer than all the time before. Logs often begin slowly, and plain numbers need not be evenly spaced."""
        return self.lengths > self.times[:-1] - self.times[0]

    def first(self, chosen: Mask) -> float:
        """Where the first of the chosen gaps begins that ends the data thinly, or else the last time."""
        return float(self.times[np.append(chosen & self.end_thinly, True).argmax()])
