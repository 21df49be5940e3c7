"""Which interaction weights (for dislikes, counts and age) a ranking model can use on a data set."""

from recsweep.data import Dataset
from recsweep.data.times import as_dates


def inapplicable_weights(data: Dataset) -> dict[str, str]:
    """Return the weight settings that would have no effect on this data, each with the reason."""
    reasons = {}
    times = data.interactions.times
    if data.kind == "log":
        reasons["model.dislike_weight"] = "it is implicit feedback, which has no dislikes"
    if not data.has_counts:
        reasons["model.count_weight"] = "it has no counts, and no user-item pair is repeated"
    if times is None:
        reasons["model.half_life"] = "it has no times"
    elif as_dates(times) is None:
        reasons["model.half_life"] = f"its times are plain numbers such as {times[0]:.16g}, not dates"
    return reasons
