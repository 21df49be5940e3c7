"""The split at a point in time. Settings are checked before any data is read, so pandas is imported only on use."""

from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.errors import UserError
from recsweep.splitting.base import Fold, Split, Splitter, start_of_last
from recsweep.util.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from recsweep.data import Dataset, Interactions


class TemporalSplitter(Splitter):
    """Test on the newest window of time, and validate on the windows before it. Rows with equal times stay together.

    Each fold trains on the rows before its window. Fold 0 has the newest validation window.
    """

    follows_order: ClassVar[bool] = True
    follows_time: ClassVar[bool] = True

    def check(self) -> None:
        """Refuse windows that have two lengths, or that leave nothing to train on."""
        settings = self.settings
        if settings.days and (shares := settings.changed("test", "validation")):
            raise ValueError(f"split.days and split.{shares[0]} both set the length of a window. Leave one out")
        held_out = settings.folds * settings.validation + (0 if settings.test_from else settings.test)
        if not settings.days and round(held_out, 9) >= 1:
            raise ValueError(
                f"{settings.folds} validation windows of {settings.validation:.0%} of the rows each leave nothing to "
                "train on. Lower split.folds or split.validation, or for random folds add split=holdout"
            )

    @property
    def description(self) -> str:
        """The number of validation windows, and what is predicted in them."""
        folds = self.settings.folds
        text = f"temporal, with {f'{folds} rolling validation windows' if folds > 1 else 'one validation window'}"
        if self.settings.target == "last":
            text += ", and each user's last interaction in a window is predicted from all their earlier ones"
        return text

    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Sort the rows by time, and cut them into windows."""
        order, (end, *starts) = self._windows(data.interactions, data.name)
        searched = order[: starts[0]]

        def fold(start: int, stop: int) -> Fold:
            train, validation, history = np.zeros((3, len(searched)), bool)
            train[:start] = True
            history[start:stop] = self._is_history(data.interactions, order[start:stop])
            validation[start:stop] = ~history[start:stop]
            return Fold(train, validation, history if history.any() else None)

        window = order[starts[0] : end]
        is_history = self._is_history(data.interactions, window)
        history = window[is_history]
        if self.settings.target == "last" and not self.settings.refit:
            history = np.append(order[starts[1] : starts[0]], history)
        return Split(searched, (fold(start, stop) for stop, start in pairwise(starts)), window[~is_history], history)

    def returning_users(self, rows: "Interactions", name: str) -> tuple[int, int]:
        """Count the users with a target event in the test window: those who also have earlier rows, and all."""
        order, (end, start, *_) = self._windows(rows, name)
        window = rows[order[start:end]]
        tested = np.unique(window.users[window.is_target])
        return int(np.isin(tested, rows.users[order[:start]]).sum()), len(tested)

    def too_few_rows(self, data: "Dataset") -> str:
        """Word the error for a window that is nearly empty."""
        from recsweep.data.times import format_period, normalise_times

        if not self.settings.days:
            return (
                f"{data.name}: too few {data.noun} or distinct times for training, validation and test periods. "
                f"Give more {data.noun}, or use split=holdout."
            )
        assert data.interactions.times is not None
        dates = normalise_times(data.interactions.times)
        return (
            f"{data.name} runs from {format_period(dates.min(), dates.max())}, so {self.settings.folds + 1} windows of "
            f"split.days={self.settings.days:g} leave one of them, or the training period, nearly empty. "
            "Change split.days or split.folds."
        )

    def _is_history(self, rows: "Interactions", window: Ints) -> Mask:
        """Mark the rows of a window that are given to the model. The target events among the others are predicted."""
        from recsweep.data.baskets import later_targets

        if self.settings.target == "all":
            return np.zeros(len(window), bool)
        return later_targets(rows[window], self.ties_together) > 0

    def _windows(self, rows: "Interactions", name: str) -> tuple[Ints, list[int]]:
        """Sort the rows by time. Also return the end of the test window, and then each window's start, newest first."""
        assert rows.times is not None
        order = np.argsort(rows.times, kind="stable")
        times = rows.times[order]
        if self.settings.days:
            return order, self._cuts_by_days(times, name)
        return order, self._cuts_by_share(times, rows.is_target[order], name)

    def _cuts_by_share(self, times: Floats, is_target: Mask, name: str) -> list[int]:
        """Cut windows that have given shares of the target events."""
        test, validation = self.settings.test, self.settings.validation
        targets = times[is_target]
        given = []
        if self.settings.test_from:
            dates = _dates(times, name, "test_from")
            given = [int(np.searchsorted(dates, self._test_start(dates, name)))]
            test = float(is_target[given[0] :].sum() / len(targets))
            validation *= 1 - test
        shares = [test + folds * validation for folds in range(len(given), self.settings.folds + 1)]
        firsts = targets[[start_of_last(share, len(targets), targets) for share in shares]]
        return [len(times), *given, *np.searchsorted(times, firsts).tolist()]

    def _cuts_by_days(self, times: Floats, name: str) -> list[int]:
        """Cut windows of equal length. Without `test_from` they end with the activity, and later rows join the test."""
        from recsweep.data.activity import end_of_activity
        from recsweep.data.times import DAY

        assert self.settings.days
        dates = _dates(times, name, "days")
        offsets = self.settings.days * DAY * np.arange(1, -self.settings.folds - 1, -1)
        if self.settings.test_from:
            return np.searchsorted(dates, self._test_start(dates, name) + offsets).tolist()
        return [len(dates), *np.searchsorted(dates, end_of_activity(dates) - offsets[0] + offsets[1:], "right")]

    def _test_start(self, dates: Floats, name: str) -> float:
        """Return `split.test_from` in seconds. It must have rows on both sides."""
        from recsweep.data.times import format_period

        assert self.settings.test_from
        start = datetime.fromisoformat(self.settings.test_from).timestamp()
        if not dates.min() < start <= dates.max():
            raise UserError(
                f"split.test_from leaves {name} nothing to {'test on' if start > dates.max() else 'train on'}: its "
                f"times run from {format_period(dates.min(), dates.max())}. Give a date between those."
            )
        return start


def _dates(times: Floats, name: str, setting: str) -> Floats:
    """Return the times in seconds, for a setting that needs dates."""
    from recsweep.data.times import as_dates

    dates = as_dates(times)
    if dates is None:
        raise UserError(
            f"The times of {name} are plain numbers, so they cannot be compared with split.{setting}. "
            "Write them as dates, or give the test's share as split.test."
        )
    return dates
