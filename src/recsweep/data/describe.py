"""The figures that describe a data set, with the paper's table 1."""

import numpy as np

from recsweep.data.ratings import Dataset

_BANDS = {"under 50": 0, "50-99": 50, "100-199": 100, "200-299": 200, "300-499": 300, "500 or more": 500}


def describe(data: Dataset) -> str:
    counts = data.counts
    parts = list(filter(None, (data.ratings, data.test)))
    activity = np.bincount(np.concatenate([part.users for part in parts]))
    activity = activity[activity > 0]
    users, _ = np.histogram(activity, [*_BANDS.values(), np.inf])
    facts = {
        **{what: f"{count:,}" for what, count in counts.items()},
        "sparsity": f"{1 - counts['ratings'] / (counts['users'] * counts['items']):.2%}",
        "mean rating": f"{np.concatenate([part.values for part in parts]).mean(dtype=np.float64):.4f}",
        "data hash": data.digest,
    }
    return "\n".join(
        [
            *(f"{name:<13}{value}" for name, value in facts.items()),
            "",
            "ratings per user   users",
            *(f"{band:<16}{count:>8,}" for band, count in zip(_BANDS, users, strict=True)),
            f"most {activity.max():,}, mean {activity.mean():.0f}, median {np.median(activity):.0f}",
        ]
    )
