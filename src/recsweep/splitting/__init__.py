"""Splitting a data set into training, validation and test rows."""

from recsweep.splitting.base import Splitter
from recsweep.splitting.leave_last_out import LeaveLastOutSplitter
from recsweep.splitting.random import GivenSplitter, HoldoutSplitter, KFoldSplitter
from recsweep.splitting.temporal import TemporalSplitter

SPLITTERS: dict[str, type[Splitter]] = {
    "holdout": HoldoutSplitter,
    "given": GivenSplitter,
    "kfold": KFoldSplitter,
    "temporal": TemporalSplitter,
    "last": LeaveLastOutSplitter,
}
