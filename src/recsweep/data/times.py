"""Timestamps, which are either dates or plain numbers that give only an order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Floats

DAY = 86_400
EPOCH_SECONDS = (1e8, 4.2e9)  # from 1973 to 2103
MILLISECONDS_FROM = 1e11  # as seconds this is past the year 5000
MIN_DATE_SHARE = 0.9
_RUN_TOGETHER = {"%Y%m%d": 1, "%Y%m%d%H%M%S": 1e3}  # and the size of each as read: the long one passes for milliseconds


def as_dates(times: Floats) -> Floats | None:
    """A column's times as seconds since 1970, or None if they are plain numbers that give only an order.

    A `Clock` leaves numbers as they are, since their order is all that a split needs. The median decides the unit, so
    that no stray time can. Among dates such as 20210412, a number that is none lies far before or after them all.
    """
    low, high = EPOCH_SECONDS
    usual = np.median(times)
    for form, stored in _RUN_TOGETHER.items():
        if stored * 1900_00_00 < usual < stored * 2100_00_00:
            distinct, rows = np.unique(times, return_inverse=True)
            digits = np.char.mod("%.0f", distinct if stored == 1 else distinct * 1000)
            seconds = epoch_seconds_of(pd.to_datetime(digits, format=form, utc=True, errors="coerce"))[rows]
            if np.mean(np.isfinite(seconds)) >= MIN_DATE_SHARE:
                return np.where(np.isnan(seconds), np.copysign(MILLISECONDS_FROM, times - usual), seconds)
    for unit in (1, 1e3, 1e6):
        if low * unit <= usual < high * unit:
            return times / unit
    return None


def normalise_times(times: Floats) -> Floats:
    """In one unit, however a file spells its dates."""
    dates = as_dates(times)
    return times if dates is None else dates


def is_date(seconds: float) -> bool:
    low, high = EPOCH_SECONDS
    return low <= seconds < high


def format_time(seconds: float) -> str:
    return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M}" if is_date(seconds) else f"{seconds:.16g}"


def format_period(first: float, last: float) -> str:
    return f"{format_time(first)} to {format_time(last)}"


def epoch_seconds_of(moments: pd.DatetimeIndex) -> Floats:
    return (moments - pd.Timestamp(0, tz="UTC").as_unit("s")).total_seconds().to_numpy()


def in_seconds(rows: Interactions) -> Interactions:
    """Return the interactions with any dates in seconds since 1970."""
    return rows if rows.times is None else replace(rows, times=normalise_times(rows.times))
