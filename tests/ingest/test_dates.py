import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsweep.errors import UserError
from tests.reading import dataset, offered, question, read

MARCH_FIRST = 1614556800


def timed(*times):
    return "user,item,rating,date\n" + "".join(f'u{n},i,{1 + n % 5},"{time}"\n' for n, time in enumerate(times))


def seconds(*times, answers=()):
    return dataset(timed(*times), "split=temporal", *answers).interactions.times.tolist()


@pytest.mark.parametrize(
    "times",
    [
        ("1614556800", "1611964800"),
        ("1614556800000", "1611964800000"),
        ("2021-03-01", "2021-01-30"),
        ("2021-03-01T01:00:00+01:00", "2021-01-30 00:00:00"),
        ("2021/3/1", "2021/1/30 12:00 AM"),
        ("2021年3月1日", "2021年1月30日"),
        ("20210301T000000Z", "20210130T000000Z"),
        ("01.03.2021", "30.01.2021"),
        ("3/1/2021", "1/30/2021 0:00"),
        ("03 1, 2021", "01 30, 2021"),
        ("1032021", "30012021"),
        ("March 1, 2021", "30 Jan 2021"),
        ("01-MAR-21", "30-JAN-21"),
        ("Mon Mar 01 00:00:00 +0000 2021", "Sat Jan 30 00:00:00 +0000 2021"),
    ],
    ids=lambda times: times[0],
)
def test_times_in_any_spelling(times):
    assert seconds(*times) == [MARCH_FIRST, 1611964800]


FORMATS = [
    "%y-%m-%d",
    "%d.%m.%y",
    "%m/%d/%y %H:%M",
    "%d%m%Y",
    "%m%d%Y",
    "%y%m%d",
    "%d%m%y",
    "%Y%m%d",
    "%m.%Y",
    "%m %d %Y",
]


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 900), st.sampled_from([1, 9, 31]), st.integers(2, 60))
def test_dates_are_in_their_order_or_asked_about_and_an_answer_gives_it(form, start, step, count):
    words = (pd.Timestamp("2020-09-01") + pd.to_timedelta([start + step * n for n in range(count)], "D")).strftime(form)

    def in_order(*answers):
        found = seconds(*words, answers=answers)
        return found == sorted(found) and len(set(found)) == len(set(words))

    try:
        right = in_order()
    except UserError as asked:
        right = any(in_order(*offered(choice)) for choice in str(asked).split(", or "))
    assert right


def test_short_years_are_asked_about():
    asked = question(timed("21-09-01", "21-10-01", "22-01-01"), "split=temporal")
    assert "line 2: the date '21-09-01' is ambiguous" in asked
    assert offered(asked) == ["data.day_first=true", "data.year_first=true"]
    assert seconds("21-03-01", "21-10-01", answers=["data.year_first=true"])[0] == MARCH_FIRST


def test_day_counts_that_could_be_dates_are_never_taken_for_them():
    assert seconds(*range(44256, 44300), 7) == [*range(44256, 44300), 7]
    assert offered(question(timed(42060, 42080), "split=temporal"))[-1] == "data.year_first=true"
    assert seconds(42060, 42080, answers=["data.year_first=true"]) == [42060, 42080]


def test_an_ambiguous_date_is_an_error_only_where_time_matters():
    content = timed("01/03/2021", "02/01/2021")
    assert len(read(content)) == 2
    assert "data.day_first" in question(content, "split=temporal")
    assert dataset(content, "split=temporal", "data.day_first=true").interactions.times[0] == MARCH_FIRST
    assert len(read(content + "u0,i,1,02/01/2021\n")) == 2
    assert "ambiguous" in question(content + "u0,i,4,02/01/2021\n")


@pytest.mark.parametrize(
    "times",
    [
        ("30/01/2021", "29/01/2021", "01/30/2021"),
        ("2021-01-30", "2021-01-29", "03/01/2021"),
        ("2021-01-30", "2021-01-29", "2021-13-01"),
        ("2021-01-30", "2021-01-29", "2021-02-30"),
        ("2021-01-30", "2021-01-29", "12:30"),
        ("1614556800", "1614556801", "2021-01-30"),
    ],
    ids=lambda times: times[2],
)
def test_one_format_holds_for_the_whole_column(times):
    assert f"line 4: {times[2]!r} is not a time" in question(timed(*times), "split=temporal")
