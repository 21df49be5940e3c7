"""Rating files as people save them."""

import gzip
import io
import zipfile
from pathlib import Path

import pandas as pd
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsweep import memory
from recsweep.config.compose import sweep_config
from recsweep.data.sources import read_bytes
from recsweep.errors import UserError
from recsweep.workflows.inputs import load_data, prepare

ROWS = [("Zoë", "0043", 4.5), ("43", "12345678X", 0.0), ("NA", "43", 3.0), ("Zoë", "café", 2.5), ("null", "0043", 5.0)]
HEADER = ("user", "item", "rating")


def text(separator=",", header=HEADER, form="{}", rows=ROWS):
    return "".join(separator.join(map(form.format, row)) + "\n" for row in ([header] if header else []) + rows)


def dataset(content, *overrides, name="ratings.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_data(sweep_config(["data=file", f"data.path={name}", *overrides]))


def read(*arguments, **options):
    data = dataset(*arguments, **options)
    triples = zip(data.ratings.users, data.ratings.items, data.ratings.values, strict=True)
    return [(data.users.ids[user], data.items.ids[item], value) for user, item, value in triples]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMS = {
    **{f"separator {separator!r}": text(separator) for separator in (",", "\t", ";", "|", " ", "::", "   ", ", ")},
    **{f"{separator!r} without a header": text(separator, None) for separator in (",", "\t", ";", "|", " ", "::")},
    "quotes": text(form='"{}"'),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last newline": text().rstrip(),
    **{name: text().encode(name) for name in ("utf-8-sig", "latin-1", "utf-16")},
    "a BOM without a header": text(header=None).encode("utf-8-sig"),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas without a header": text(";", None).replace(".", ","),
    "quoted decimal commas": text(form='"{}"').replace(".", ","),
    "empty rows": "\n" + text().replace("\n", "\n\n,,\n"),
    "a title": "Ratings, as of March\n\n" + text(),
    "a title from a spreadsheet": "My ratings;;\n;;\n" + text(";"),
    "trailing separators": text().replace("\n", ",\n"),
    "MovieLens headers": text(header=("userId", "movieId", "rating")),
    "Book-Crossing headers": text(";", ("User-ID", "ISBN", "Book-Rating"), '"{}"'),
    "RecBole headers": text("\t", ("user_id:token", "item_id:token", "rating:float")),
    "any order and case, among others": text(
        header=("STARS", "note", "Product ID", "Customer"), rows=[(r, '"good, really"', i, u) for u, i, r in ROWS]
    ),
    "an index column": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
    "Parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ratings.csv.gz", gzip.compress(text().encode())),
        ("ml-1m.zip", zipped({"ml-1m/ratings.dat": text("::", None), "ml-1m/README": "words"})),
        ("ml-25m.zip", zipped({"ml-25m/ratings.csv": text(), "ml-25m/tags.csv": "a,b\n1,2\n"})),
        ("my ratings, final (2) größe=1.csv", text()),
    ],
    ids=["gzip", "ml-1m", "ml-25m", "odd name"],
)
def test_archives_and_odd_names(name, content):
    assert read(content, name=name) == ROWS


def test_a_path_may_start_with_a_tilde(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert read(text(), "data.path=~/ratings.txt") == ROWS


IDS = st.text("ab01 ,;|\"'é=-", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(IDS, IDS), min_size=4, max_size=12, unique=True), st.sampled_from(",;\t|"))
def test_what_pandas_writes_is_read_back(pairs, separator):
    rows = [(user, item, n % 5) for n, (user, item) in enumerate(pairs)]
    assert read(pd.DataFrame(rows, columns=HEADER).to_csv(index=False, sep=separator)) == rows


def test_columns_can_be_chosen_by_name_or_position():
    odd = text(header=("wer", "was", "größe"))
    assert read(odd, "data.columns=[wer,was,größe]") == ROWS
    assert read(text(header=None, rows=[(r, u, i) for u, i, r in ROWS]), "data.columns=[1,2,0]") == ROWS
    two = text(header=(*HEADER, "score"), rows=[(*row, 1) for row in ROWS])
    with pytest.raises(UserError, match=r"could be rating or score.*data\.columns\.rating"):
        read(two)
    assert read(two, "data.columns.rating=rating") == ROWS


def test_one_role_can_be_added_to_a_list_of_columns():
    reversed_rows = text(header=None, rows=[(r, i, u, "soon") for u, i, r in ROWS])
    assert read(reversed_rows, "data.columns=[2,1,0]", "data.columns.time=false") == ROWS


@pytest.mark.parametrize(("encoding", "name"), [("shift_jis", "東京"), ("cp1251", "Москва"), ("gbk", "北京")])
def test_a_named_encoding_is_used_for_the_ratings_and_the_titles(encoding, name):
    rows = [(name, "x", 1), ("b", name, 2)]
    Path("items.csv").write_bytes(f"item,title\n{name},{name}!\n".encode(encoding))
    given = (text(rows=rows).encode(encoding), f"data.encoding={encoding}", "data.item_path=items.csv")
    assert read(*given) == rows
    assert dataset(*given).items.titles == ["", f"{name}!"]


def test_a_file_that_is_not_in_the_named_encoding_is_refused():
    with pytest.raises(UserError, match="is not text in utf-8"):
        read(text().encode("latin-1"), "data.encoding=utf-8")


def test_codes_for_not_rated_are_dropped_and_counted(capsys):
    assert read(text() + "a,b,99\nc,d,?\n", "data.missing=[99,?,0]") == [row for row in ROWS if row[2]]
    line = capsys.readouterr().err
    for part in ("user=user", "4 ratings, 3 users, 3 items", "scale 2.5 to 5", "dropped 3 not rated"):
        assert part in line


def test_of_a_repeated_pair_the_latest_is_kept(capsys):
    assert read("a,x,1\nb,x,2\na,x,3\n") == [("b", "x", 2), ("a", "x", 3)]
    assert read("a,x,1,900\nb,x,2,5\na,x,3,100\n") == [("a", "x", 1), ("b", "x", 2)]
    assert "dropped 1 repeated" in capsys.readouterr().err


def timed(*times):
    return "user,item,rating,date\n" + "".join(f'u{n},i,{n},"{time}"\n' for n, time in enumerate(times))


@pytest.mark.parametrize(
    "times",
    [
        ("1614556800", "1611964800"),
        ("1614556800000", "1611964800000"),
        ("2021-03-01", "2021-01-30"),
        ("2021-03-01T01:00:00+01:00", "2021-01-30 00:00:00"),
        ("01.03.2021", "30.01.2021"),
        ("3/1/2021", "1/30/2021"),
        ("March 1, 2021", "30 Jan 2021"),
    ],
)
def test_times_in_any_spelling(times):
    assert dataset(timed(*times), "split=temporal").times.tolist() == [1614556800, 1611964800]


def test_an_ambiguous_date_is_an_error_only_where_time_matters():
    content = timed("01/03/2021", "02/01/2021")
    assert len(read(content)) == 2
    with pytest.raises(UserError, match=r"line 2.*ambiguous.*data\.day_first"):
        dataset(content, "split=temporal")
    assert dataset(content, "split=temporal", "data.day_first=true").times[0] == 1614556800


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text() + "\na,b,good\n", r"line 8: 'good' is not a number.*data\.missing"),
        (text() + "a,b,inf\n", "line 7: 'inf' is not a number"),
        (text() + "a,b,\n", "line 7: '' is not a number"),
        (text() + "a,b\n", "line 7: 2 values where 3 belong. Complete"),
        (text(header=None) + "a,b,1,2\n", "line 6: 4 values where 3 belong"),
        (text() + ",b,1\n", "line 7: '' is no user id"),
        (text() + 'a,"b,1\nc,d,2\n', "line 7: a quote is not closed"),
        ("", "is empty"),
        ("user,item,rating\n", "no rows"),
        ("a,x,3\nb,y,3\n", "every rating is 3"),
        ("user,m1,m2,m3,m4\na,1,2,,4\nb,,3,4,5\n", "wide users x items matrix"),
        ("user,101,102,103\na,1,2,3\nb,2,3,4\n", "wide users x items matrix"),
        (",101,102\n1,1,2\n2,2,3\n", "line 1: '' is no user id"),
        ("1,2,0,4,5\n0,3,4,5,1\n", "wide users x items matrix"),
        ("user,item\na,b\nc,d\n", "no column is named as the rating"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not text"),
        (b"PAR1 and then nothing", "damaged Parquet"),
    ],
)
def test_a_bad_file_gets_an_error_with_its_name_and_the_cause(content, message):
    with pytest.raises(UserError, match=rf"ratings\.txt.*{message}"):
        read(content)


def test_too_few_rows_for_the_folds():
    with pytest.raises(UserError, match=r"ratings\.txt: 5 ratings are too few for 5 folds"):
        prepare(sweep_config([]), dataset(text()))


def test_what_cannot_fit_is_refused_before_it_is_read_or_trained(monkeypatch):
    data = dataset(text())
    monkeypatch.setattr(memory, "available", lambda: 100)
    with pytest.raises(UserError, match=r"Reading .* GB of memory"):
        read(text())
    with pytest.raises(UserError, match=r"Training immf .* GB of memory"):
        prepare(sweep_config([]), data)


def test_a_packed_file_is_read_whole_up_to_the_limit_and_refused_past_it(monkeypatch):
    content = text().encode()
    monkeypatch.setattr(memory, "available", lambda: 7 * len(content))
    assert read(gzip.compress(content), name="ratings.gz") == ROWS
    with pytest.raises(UserError, match=r"Reading .* GB of memory"):
        read(gzip.compress(content + b"\n"), name="ratings.gz")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="needs a limit on address space")
def test_a_small_packed_file_is_read_under_a_tight_ulimit():
    Path("ratings.gz").write_bytes(gzip.compress(b"small"))
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 300_000_000, before[1]))
    try:
        assert read_bytes(Path("ratings.gz")) == b"small"
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def test_only_the_named_fields_become_attributes():
    Path("items.csv").write_text("item,genre,year\n0043,Comedy,1999\n")
    Path("users.csv").write_text("user,age,town\nZoë,30,Graz\n")
    tables = ("model=fm", "model.attributes=true", "data.item_path=items.csv", "data.user_path=users.csv")
    data = dataset(text(), *tables, "data.fields=[town,genre]")
    assert (list(data.users.attributes), list(data.items.attributes)) == (["town"], ["genre"])
    with pytest.raises(UserError, match="no attribute 'colour'"):
        dataset(text(), *tables, "data.fields=colour")
    with pytest.raises(UserError, match="no model uses them"):
        dataset(text(), "data.fields=genre")


def test_attribute_tables_with_several_values_and_ids_of_their_own():
    Path("items.csv").write_text("item;title;genres\n0043;Up;Comedy|Drama\nunrated;New;Drama\n43;;\n")
    items = dataset(text(), "model=fm", "model.attributes=true", "data.item_path=items.csv").items
    assert dict(zip(items.ids, items.titles, strict=True)) == {
        "0043": "Up",
        "12345678X": "",
        "43": "",
        "café": "",
        "unrated": "New",
    }
    assert items.attributes["genres"].toarray().tolist() == [[0.5, 0.5], [0, 0], [0, 0], [0, 0], [0, 1]]


def test_the_official_archives_attribute_files():
    flags = "|".join("0001010000000000000")
    items = f"1|Misérables, Les (1995)|01-Jan-1995||url|{flags}\n267|unknown||||1{'|0' * 18}\n"
    files = {
        "ml-100k/u.data": "1\t1\t5\t1\n2\t267\t3\t2\n",
        "ml-100k/u.user": "1|24|M|technician|85711\n2|53|F|other|94043\n",
        "ml-100k/u.item": items.encode("latin-1"),
        "ml-100k/u1.base": "1\t1\t5\t1\n",
    }
    data = dataset(zipped(files), "model=fm", "model.attributes=true", name="ml-100k.zip")
    assert [*data.users.attributes, *data.items.attributes] == ["age", "gender", "occupation", "year", "genres"]
    assert data.items.titles == ["Misérables, Les (1995)", "unknown"]
    assert data.items.attributes["genres"].toarray().tolist() == [[0.5, 0.5, 0], [0, 0, 1]]
