"""The split at a point in time."""

from datetime import datetime
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.errors import UserError
from recsweep.splitting.base import Split, Splitter, cut_in_order
from recsweep.util.arrays import Floats

if TYPE_CHECKING:
    from recsweep.data import Dataset


class TemporalSplitter(Splitter):
    """Test on the newest rows, and validate on those just before them. Rows with equal times stay together."""

    follows_time: ClassVar[bool] = True

    def check(self) -> None:
        """Refuse more than one fold."""
        if self.settings.folds != 1:
            raise ValueError("split=temporal has one validation period. Leave split.folds at 1")

    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Sort the rows by time, and cut them."""
        times = data.interactions.times
        assert times is not None
        test, validation = self.settings.test, self.settings.validation
        if self.settings.test_from:
            test = _share_from(self.settings.test_from, times, data.name)
            validation *= 1 - test
        rows = np.argsort(times, kind="stable")
        return cut_in_order(rows, times[rows], 1, validation, test)

    def too_few_rows(self, data: "Dataset") -> str:
        """Word the error for data with too few distinct times."""
        return (
            f"{data.name}: too few {data.noun} or distinct times for training, validation and test periods. "
            f"Give more {data.noun}, or use split=holdout."
        )


def _share_from(moment: str, times: Floats, name: str) -> float:
    """Return the share of the rows at this moment or later."""
    from recsweep.data.times import as_dates, format_period  # imports pandas, which checking settings avoids

    dates = as_dates(times)
    if dates is None:
        raise UserError(
            f"The times of {name} are plain numbers, so they cannot be compared with split.test_from. "
            "Write them as dates, or give the test's share as split.test."
        )
    share = float(np.mean(dates >= datetime.fromisoformat(moment).timestamp()))
    if share in (0, 1):
        raise UserError(
            f"split.test_from leaves {name} nothing to {'train on' if share else 'test on'}: its times run from "
            f"{format_period(dates.min(), dates.max())}. Give a date between those."
        )
    return share
