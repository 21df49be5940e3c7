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
# Each format's size as read, relative to YYYYMMDD. The long one is mistaken for milliseconds, and so divided by 1,000.
_COMPACT_DATES = {"%Y%m%d": 1, "%Y%m%d%H%M%S": 1e3}


def as_dates(times: Floats) -> Floats | None:
    """Convert a column's times to seconds since 1970, or return None if they are numbers that give only an order.

    Numeric times are read unconverted, since a split needs only their order. The median decides the unit, so that an
    outlier cannot. Among dates such as 20210412, a number that is not a valid date is placed far before or after them.
    """
    low, high = EPOCH_SECONDS
    median = np.median(times)
    for date_format, size in _COMPACT_DATES.items():
        if size * 1900_00_00 < median < size * 2100_00_00:
            distinct, rows = np.unique(times, return_inverse=True)
            digits = np.char.mod("%.0f", distinct if size == 1 else distinct * 1000)
            seconds = epoch_seconds_of(pd.to_datetime(digits, format=date_format, utc=True, errors="coerce"))[rows]
            if np.mean(np.isfinite(seconds)) >= MIN_DATE_SHARE:
                return np.where(np.isnan(seconds), np.copysign(MILLISECONDS_FROM, times - median), seconds)
    for unit in (1, 1e3, 1e6):
        if low * unit <= median < high * unit:
            return times / unit
    return None


def normalise_times(times: Floats) -> Floats:
    """Convert dates to seconds since 1970, whatever their format in the file. Other times are left unchanged."""
    dates = as_dates(times)
    return times if dates is None else dates


def is_date(seconds: float) -> bool:
    """Tell whether a number is plausible as seconds since 1970."""
    low, high = EPOCH_SECONDS
    return low <= seconds < high


def format_time(seconds: float) -> str:
    """Format a time as a date and time, or as a plain number if it is not a date."""
    return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M}" if is_date(seconds) else f"{seconds:.16g}"


def format_period(first: float, last: float) -> str:
    """Format a period as `FIRST to LAST`."""
    return f"{format_time(first)} to {format_time(last)}"


def epoch_seconds_of(moments: pd.DatetimeIndex) -> Floats:
    """Convert pandas timestamps to seconds since 1970."""
    return (moments - pd.Timestamp(0, tz="UTC").as_unit("s")).total_seconds().to_numpy()


def in_seconds(rows: Interactions) -> Interactions:
    """Return the interactions with any dates in seconds since 1970."""
    return rows if rows.times is None else replace(rows, times=normalise_times(rows.times))
