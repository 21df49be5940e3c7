"""What a data set has that a ranking model can weigh, by the setting that weighs it."""

from recsweep.data import Dataset
from recsweep.data.times import as_dates


def inapplicable_weights(data: Dataset) -> dict[str, str]:
    """The settings that would change nothing on this data, each with the reason."""
    lacks = {}
    if data.kind == "log":
        lacks["model.dislike_weight"] = "it is a log, and so has no dislikes"
    if not data.has_counts:
        lacks["model.count_weight"] = "it has no counts, and no pair recurs"
    if data.interactions.times is None:
        lacks["model.half_life"] = "it has no times"
    elif as_dates(data.interactions.times) is None:
        lacks["model.half_life"] = (
            f"its times are plain numbers such as {data.interactions.times[0]:.16g}, and no dates"
        )
    return lacks
