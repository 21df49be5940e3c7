"""The leave-last-out split, which papers on next-item recommendation use."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.splitting.base import Fold, Split, Splitter

if TYPE_CHECKING:
    from recsweep.data import Dataset


class LeaveLastOutSplitter(Splitter):
    """Test on each user's last basket, and validate on the one before. A user's first basket is always trained on.

    A model can learn from other users' later rows, so nothing that reads the calendar may be used with this split.
    """

    follows_order: ClassVar[bool] = True

    def check(self) -> None:
        """Refuse the settings that size the parts of other splits."""
        super().check()
        if ignored := self.settings.changed("test", "validation") or ["folds"] * (self.settings.folds > 1):
            raise ValueError(
                f"split=last holds out each user's last two interactions, and would ignore split.{ignored[0]}. "
                "Leave it out, or use split=temporal"
            )

    @property
    def description(self) -> str:
        """What is held out."""
        return "leave-last-out: each user's last interaction is the test, and the one before it is the validation"

    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Order each user's rows by time, or else as in the file, and hold out the last two baskets.

        With event types, those are the last two with a target event, and each is held out with the rows that follow it.
        A tested model that is not refitted on the validation rows gets them as its users' histories.
        """
        from recsweep.data.baskets import earlier_baskets, later_targets

        rows = data.interactions
        later = later_targets(rows, self.ties_together)
        is_predictable = rows.is_target & (earlier_baskets(rows, self.ties_together) > 0)
        is_test, is_validation = (
            (later == count) & np.isin(rows.users, rows.users[is_predictable & (later == count)]) for count in (0, 1)
        )
        fold = Fold(~is_validation[~is_test], is_validation[~is_test])
        history = np.flatnonzero(is_validation & (not self.settings.refit))
        return Split(np.flatnonzero(~is_test), [fold], np.flatnonzero(is_test), history)

    def too_few_rows(self, data: "Dataset") -> str:
        """Word the error for data whose histories are too short."""
        has_baskets = self.ties_together and data.interactions.times is not None
        remedy = " Rows with equal times count as one: data.ties=order follows the file instead." if has_baskets else ""
        return (
            f"{data.name}: split=last needs users with at least three interactions, and too few have them. "
            f"Give longer histories, or use another split.{remedy}"
        )
