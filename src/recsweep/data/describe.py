"""The figures that describe a data set, with the paper's table 1."""

import numpy as np
from tabulate import tabulate

from recsweep.data.ratings import Dataset

_BANDS = {"under 50": 0, "50-99": 50, "100-199": 100, "200-299": 200, "300-499": 300, "500 or more": 500}


def describe(data: Dataset) -> str:
    counts = data.counts
    ratings = data.whole
    facts = {
        **{what: f"{count:,}" for what, count in counts.items()},
        "sparsity": f"{1 - counts['ratings'] / (counts['users'] * counts['items']):.2%}",
        "mean rating": f"{ratings.values.mean(dtype=np.float64):.4f}",
        "data hash": data.digest,
    }
    activity = np.bincount(ratings.users)
    activity = activity[activity > 0]
    users, _ = np.histogram(activity, [*_BANDS.values(), np.inf])
    bands = zip(_BANDS, users.tolist(), strict=True)
    lines = [
        tabulate(facts.items(), tablefmt="plain", disable_numparse=True),
        "",
        tabulate(bands, ["ratings per user", "users"], tablefmt="plain", intfmt=","),
        f"most {activity.max():,}, mean {activity.mean():.0f}, median {np.median(activity):.0f}",
    ]
    return "\n".join(lines)
