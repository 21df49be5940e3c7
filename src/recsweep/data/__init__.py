"""The data in memory: interactions, users' histories, users and items, and the rating scale."""

from recsweep.data.counts import Counts
from recsweep.data.dataset import DataKind, Dataset
from recsweep.data.entities import Entities
from recsweep.data.events import EventTypes
from recsweep.data.histories import Histories, TrainingInfo
from recsweep.data.interactions import Interactions, pair_keys
from recsweep.data.scale import IMPLICIT, Scale
from recsweep.data.sequences import Sequences
from recsweep.data.training_set import TrainingSet

__all__ = [
    "IMPLICIT",
    "Counts",
    "DataKind",
    "Dataset",
    "Entities",
    "EventTypes",
    "Histories",
    "Interactions",
    "Scale",
    "Sequences",
    "TrainingInfo",
    "TrainingSet",
    "pair_keys",
]
