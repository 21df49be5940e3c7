"""An FM epoch beside torchfm's in the usual DataLoader loop, and how it grows with the data. One thread."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset
from torchfm.model.fm import FactorizationMachineModel

from benchmarks.common import Row, beside, folds_of, race, training
from recsweep.data import TrainingSet


def run(overrides: list[str]) -> Iterator[Row]:
    torch.set_num_threads(1)
    data = folds_of(*overrides).training(0)
    ours, peer = race([_our_epoch(data), _torchfm_epoch(data)], 7)
    yield Row("An FM epoch, against torchfm", beside("ours", ours, "torchfm", peer), peer / ours, 5, True)

    sizes = ([f"data.ratings={100_000 * n}", f"data.users={1000 * n}", f"data.items={1700 * n}"] for n in (1, 10))
    small, large = race([_our_epoch(folds_of("data=synthetic", *size).training(0)) for size in sizes], 7)
    work = "An FM epoch at ten times the ratings and ids"
    yield Row(work, beside("large", large, "small", small), large / small, 15, False)


def _our_epoch(data: TrainingSet) -> Callable[[], object]:
    start = training(data, "model=fm", "model.embed_dim=16", "optimizer.weight_decay=5e-5")
    return start().__next__


def _torchfm_epoch(data: TrainingSet) -> Callable[[], None]:
    fields = torch.tensor(np.column_stack([data.ratings.users, data.ratings.items])).long()
    loader = DataLoader(TensorDataset(fields, torch.tensor(data.liked).float()), batch_size=2048, shuffle=True)
    model = FactorizationMachineModel(data.shape, 16)
    criterion = torch.nn.BCELoss()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003, weight_decay=5e-5)

    def epoch() -> None:
        for batch, labels in loader:
            optimizer.zero_grad()
            criterion(model(batch), labels).backward()
            optimizer.step()

    return epoch
