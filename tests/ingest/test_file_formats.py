"""Files as people save them: their text, separators, containers and faults."""

import bz2
import csv
import gzip
import lzma
from pathlib import Path

import pandas as pd
import pytest

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.workflows.steps.inputs import prepare
from tests.reading import (
    CLEAN,
    HEADER,
    ROWS,
    dataset,
    frame,
    offered,
    question,
    read,
    strict,
    table,
    text,
    workbook,
    write,
    xls,
    zipped,
)

FORMS = {
    **{f"separator {separator!r}": text(separator) for separator in (",", "\t", ";", "|", " ", "::", "   ", ", ")},
    **{f"{separator!r} without a header": text(separator, None) for separator in (",", "\t", ";", "|", " ", "::")},
    "quotes": text(form='"{}"'),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last newline": text().rstrip(),
    **{name: text().encode(name) for name in ("utf-8-sig", "utf-16")},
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
    "Parquet with categories and a list": frame(ROWS).astype("category").assign(tags=[[1]] * 5).to_parquet(),
    "Parquet without names": pd.DataFrame(ROWS).to_parquet(),
    "an index column without names": pd.DataFrame(ROWS).to_csv(),
    "the row names of R": text(" ", form='"{}"', rows=[(n + 1, *row) for n, row in enumerate(ROWS)]),
    "a rule under the header": text(rows=[("----", "----", "---"), *ROWS]),
    "a row of totals": text(rows=[*ROWS, ("Total", "", 15)]),
    "letters that look the same": text().replace("Zoë,0043,4.5", "Zoe\u0308,００43,４.5"),
    "two files joined": text(rows=[*ROWS[:2], HEADER, *ROWS[2:]]),
    "JSON Lines": frame(ROWS).assign(more=[{"a": [1]}] * 5).to_json(orient="records", lines=True) + " \n",
    "a JSON array": frame(ROWS).to_json(orient="records"),
    "an indented JSON array": frame(ROWS).assign(more=[["}", {"a": "]"}]] * 5).to_json(orient="records", indent=2),
    "xls": xls([HEADER, *ROWS]),
    "Strict Open XML": strict(workbook(ratings=[HEADER, *ROWS])),
    "xlsx": workbook(ratings=[HEADER, *ROWS]),
    "xlsx without a header": workbook(ratings=ROWS),
    "xlsx with a margin, a title and notes": workbook(
        notes=[("Source", "our shop"), ("Year", 2021)],
        ratings=[(None, "Ratings"), (), *((None, *row) for row in [HEADER, *ROWS])],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ratings.csv.gz", gzip.compress(text().encode())),
        ("ratings.csv.bz2", bz2.compress(text().encode())),
        ("ratings.csv.XZ", lzma.compress(text().encode())),
        ("ratings.parquet.gz", gzip.compress(frame(ROWS).to_parquet())),
        ("bundle.zip", zipped({"set/shop_ratings.dat": text(), "set/README": "words"})),
        ("ml-1m.zip", zipped({"ml-1m/ratings.dat": text("::", None), "ml-1m/README": "words"})),
        ("ml-25m.zip", zipped({"ml-25m/ratings.csv": text(), "ml-25m/tags.csv": "a,b\n1,2\n"})),
        ("my ratings, final (2) größe=1.csv", text()),
    ],
    ids=["gzip", "bzip2", "xz", "packed Parquet", "bundle", "ml-1m", "ml-25m", "odd name"],
)
def test_archives_and_odd_names(name, content):
    assert read(content, name=name) == ROWS


def test_a_path_may_start_with_a_tilde(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert read(text(), "data.path=~/ratings.txt") == ROWS


def test_a_path_into_an_archive_or_a_workbook_is_offered_and_taken():
    write("two.zip", zipped({"a b/new.csv": text(), "a b/old.csv": table("user,item,rating")}))
    write("two.xlsx", workbook(new=[HEADER, *ROWS], old=[HEADER, *CLEAN]))
    for name in ("two.zip", "two.xlsx"):
        assert [read(None, path) for path in offered(question(None, name=name))] == [ROWS, CLEAN]
        assert "two." in question(None, name=f"{name}/none")


def test_parquet_parts_are_one_table_and_nothing_else_is():
    write("parts/part-00000-9f1c.parquet", frame()[:120].to_parquet())
    write("parts/part-00001-77ab.parquet", frame()[120:].astype({"user": int}).to_parquet())
    write("parts/_SUCCESS", "")
    assert read(None, name="parts") == CLEAN
    write("parts/sample.csv", text())
    assert [read(None, path) for path in offered(question(None, name="parts"))] == [CLEAN, ROWS]
    for name in ("train", "test"):
        write(f"split/{name}.parquet", frame().to_parquet())
    assert "holds 2 tables" in question(None, name="split")
    write("parts/part-00002-0a0a.parquet", frame().rename(columns={"item": "sku"}).to_parquet())
    assert "different columns" in question(None, name="parts/*.parquet")


def test_a_partition_is_a_column():
    frame().to_parquet("lake", partition_cols=["user"])
    assert sorted(read(None, name="lake")) == sorted(CLEAN)


@pytest.mark.parametrize(
    ("marker", "name"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v2.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize("path", ["lake", "lake/data", "lake/data/day=1", "lake/data/*.parquet"])
def test_a_table_format_that_keeps_superseded_files_is_refused(marker, name, path):
    write("lake/data/day=1/part-0.parquet", frame().to_parquet())
    write(f"lake/{marker}", "{}")
    assert f"{name} table" in question(None, name=path)


@pytest.mark.parametrize(
    "names",
    [
        ("000000_0", "000001_0"),
        ("20240101_101500_00012_xkcdq_9f1c", "20240102_101500_00013_mnprs_77ab"),
        ("a=1/b=1/c=1/d=1/e=1/f=1/part.parquet", "a=1/b=1/c=1/d=1/e=1/f=2/part.parquet"),
    ],
)
def test_parts_without_a_suffix_or_deep_in_partitions(names):
    write(f"lake/{names[0]}", frame()[:120].to_parquet())
    write(f"lake/{names[1]}", frame()[120:].to_parquet())
    assert read(None, name="lake") == CLEAN


@pytest.mark.parametrize("path", ["lake", "lake/date=2024-01-01", "lake/date=2024-01-01/part-0.parquet"])
def test_a_single_partition_keeps_its_column_and_a_stored_time_comes_first(path):
    log = frame()[["user", "item"]]
    write("lake/date=2024-01-01/part-0.parquet", log.to_parquet())
    assert set(dataset(None, name=path).interactions.times) == {1704067200}
    write("lake/date=2024-01-01/part-0.parquet", log.assign(timestamp=range(200)).to_parquet())
    assert dataset(None, name=path).interactions.times.tolist() == list(range(200))


@pytest.mark.parametrize("name", ["ratings.csv", "ratings.parquet", "ratings.csv.gz", "ratings.zip", "ratings.xlsx"])
def test_a_git_lfs_pointer_is_named_as_one(name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 1234\n"
    assert "Git LFS pointer" in question(pointer, name=name)


def test_json_objects_may_span_the_blocks_that_are_decoded(monkeypatch):
    monkeypatch.setattr("recsweep.ingest.tables.json_objects._BLOCK", 7)
    content = frame([*CLEAN, ("a", "b", "good")]).to_json(orient="records", indent=1)
    assert "line 1002: 'good' is not a number" in question(content)
    assert read(content, "data.missing=good") == CLEAN


@pytest.mark.parametrize("separator", [" ", "\t", ",", ", "])
def test_adjacency_lists(separator):
    lists = frame().groupby("user", sort=False)["item"].agg(list)
    content = "".join(separator.join([user, *items[: 3 + int(user) % 6]]) + "\n" for user, items in lists.items())
    assert "data.layout=lists" in question(content)
    pairs = [(user, item, 1) for user, items in lists.items() for item in items[: 3 + int(user) % 6]]
    assert read(content + "lonely\n", "data.layout=lists") == pairs


BASKETS = [[f"good {(n * n + 5 * k) % 23}" for k in range(1 + n % 6)] for n in range(60)]
BASKET_ROWS = [(str(n + 1), item, 1) for n, items in enumerate(BASKETS) for item in items]
PADDED = [[*items, *[""] * (6 - len(items))] for items in BASKETS]


@pytest.mark.parametrize(
    "content",
    [
        text(",", None, rows=BASKETS),
        text(";", None, '"{}"', BASKETS).replace("\n", "\n\n"),
        text("\t", None, rows=PADDED),
        workbook(baskets=PADDED),
    ],
    ids=["ragged", "quoted, with empty lines", "padded", "workbook"],
)
def test_baskets_are_offered_their_layout_and_not_that_of_lists(content):
    answers = offered(question(content))
    assert "data.layout=baskets" in answers
    assert "data.layout=lists" not in answers
    assert read(content, "data.layout=baskets") == BASKET_ROWS


def test_lists_whose_users_are_items_by_name_are_asked_about():
    content = text(",", None, rows=BASKETS).replace(" ", "")
    assert offered(question(content, "data.layout=lists")) == ["data.layout=baskets", "data.columns.user=0"]
    assert read(content, "data.layout=lists", "data.columns.user=0")[0] == ("good1", "good6", 1)
    assert read(content.replace("good", ""), "data.layout=lists")[0] == ("1", "6", 1)


@pytest.mark.parametrize("top", ["Groceries, March\n\n", "Item 1,Item 2,Item 3\n", "Export\n0,1,2,3,4,5\n"])
def test_a_title_or_a_header_above_baskets_is_asked_about(top):
    content = top + text(",", None, rows=BASKETS)
    assert offered(question(content, "data.layout=baskets")) == ["data.header=true", "data.header=false"]
    assert read(content, "data.layout=baskets", "data.header=true") == BASKET_ROWS
    assert read(content, "data.layout=baskets", "data.header=false")[0][1] in top


def test_the_size_of_a_basket_is_no_item_and_a_second_file_of_baskets_is_refused():
    content = text(",", None, rows=[[len(items), *items] for items in BASKETS])
    assert read(content, "data.layout=baskets") == BASKET_ROWS
    assert "baskets have no ids" in question(content, "data.layout=baskets", "data.test_path=ratings.txt")


def test_lists_of_one_length_are_offered_too_and_two_separators_are_asked_about():
    assert "data.layout=lists" in question("1 2 3 4 5\n2 3 4 5 6\n")
    answers = offered(question("a\tx y\n", "data.layout=lists"))
    assert [read(None, "data.layout=lists", each) for each in answers] == [
        [("a", "x y", 1)],
        [("a", "x", 1), ("a", "y", 1)],
    ]


def test_blocks_are_refused_with_their_first_lines_and_the_layouts():
    for content in (
        "101:\n2,5,2020-02-02\n3,4,2020-02-03\n",
        "101:\n2,5,2020-02-02\n3,4,2020-02-03\n102:\n4,1,2020-02-04\n",
    ):
        for part in ("  101:\n  2,5,2020-02-02", "a row for each user and item", "data.layout=lists"):
            assert part in question(content)


def test_a_doubt_about_the_separator_is_asked():
    content = table(None, lambda n, user, item, rating: (user, f"{item};new", rating))
    assert offered(question(content)) == ["data.separator=comma", "data.separator=semicolon"]
    assert read(content, "data.separator=comma") == [(user, f"{item};new", rating) for user, item, rating in CLEAN]


@pytest.mark.parametrize("separator", ["^", "||", "§", "\x01"])
def test_any_separator_can_be_given(separator):
    assert read(text(separator), f"data.separator={separator}") == ROWS


@pytest.mark.parametrize(("row", "closed"), [(180, 'mine is 12"'), (21, 'mine is 12"'), (180, 'a "big" one'), (0, "")])
def test_a_stray_quote_swallows_no_rows(row, closed):
    reviews = {20: '"Sturdy little shelf', row: closed}
    content = table("user,item,rating,review", lambda n, *row: (*row, reviews.get(n, "fine")), "\t")
    asked = question(content)
    assert "line 22" in asked
    assert read(content, offered(asked)[0]) == CLEAN
    assert len(read(content, offered(asked)[1])) < 200


@pytest.mark.parametrize(
    "review", ['wobbly, late, "fine", but\n\nworth it, yes, really, truly; ' * 20, "long " * 28_000]
)
def test_long_reviews_are_read_and_the_process_is_left_as_it_was(review):
    limit = csv.field_size_limit()
    assert read(frame().assign(review=[review, "fine"] * 100).to_csv(index=False)) == CLEAN
    assert csv.field_size_limit() == limit


def test_a_value_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("recsweep.ingest.tables.tokenizer.LONGEST_VALUE", 300_000)
    assert "line 2: a value has over 300,000" in question(text(rows=[("a", "b" * 300_001, 1)]))


@pytest.mark.parametrize("item", ["Cat×Dog", "Café™", "½ Ã"])
def test_valid_utf8_is_never_taken_for_anything_else(item):
    rows = [("1", item, 5), *CLEAN]
    assert read(text(rows=rows)) == rows


@pytest.mark.parametrize(("encoding", "item"), [("latin-1", "Café"), ("gbk", "春花"), ("cp1251", "Белый лес")])
def test_any_other_text_is_asked_about_with_its_line(encoding, item, monkeypatch):
    monkeypatch.setattr("recsweep.ingest.tables.content._CHUNK", 500)
    rows = [*CLEAN, ("1", item, 5)]
    asked = question(text(rows=rows).encode(encoding))
    assert "line 202: this is not text in utf-8" in asked
    assert "data.encoding=" in asked
    assert read(None, f"data.encoding={encoding}") == rows


@pytest.mark.parametrize(("encoding", "name"), [("shift_jis", "東京"), ("cp1251", "Москва"), ("gbk", "北京")])
def test_a_named_encoding_is_used_for_the_ratings_and_the_titles(encoding, name):
    rows = [(name, "x", 1), ("b", name, 2)]
    Path("items.csv").write_bytes(f"item,title\n{name},{name}!\n".encode(encoding))
    given = (text(rows=rows).encode(encoding), f"data.encoding={encoding}", "data.item_path=items.csv")
    assert read(*given) == rows
    assert dataset(*given).items.titles == ["", f"{name}!"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.encoding=klingon", "is unknown"),
        ("data.encoding=hex", "is unknown"),
        ("data.encoding=ascii", "line 2: this is not text in ascii"),
        ("data.scale=[5,1]", "the lowest and the highest"),
        ("data.scale=[low,high]", "the lowest and the highest"),
        ("data.item_separator=true", "takes the separator itself"),
        ("data.separator=;", "no column is named as the user"),
        ("data.columns=[0,1,7]", "no single column 7"),
        ("data.columns=[0,0,2]", "cannot be the item"),
        ("data.columns=[0,1,2,3,4]", "takes the user, the item"),
        ("data.context=weather", "no single column 'weather'"),
        ("data.missing=[0,2.5,3,4.5,5]", "every row would be dropped"),
    ],
)
def test_a_wrong_answer(override, message):
    assert message in question(text(), override)


def test_codes_for_not_rated_are_dropped_and_counted(capsys):
    assert read(text() + "a,b,99\nc,d,?\n", "data.missing=[99,?,0]") == [row for row in ROWS if row[2]]
    line = capsys.readouterr().err
    for part in (
        "user=user",
        "4 ratings, 3 users, 3 items",
        "scale 2.5 to 5, 2 positive (above 3.75)",
        "dropped 3 not rated",
    ):
        assert part in line


def test_of_a_repeated_pair_the_latest_is_kept(capsys):
    assert read("a,x,1\nb,x,2\na,x,3\n") == [("b", "x", 2), ("a", "x", 3)]
    assert read("a,x,1,900\nb,x,2,5\na,x,3,100\n") == [("a", "x", 1), ("b", "x", 2)]
    assert "dropped 1 repeated" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text() + "\na,b,good\n", r"line 8: 'good' is not a number.*data\.missing"),
        (text() + "a,b,inf\n", "line 7: 'inf' is not a number"),
        (text() + "a,b,\n", "line 7: '' is not a number"),
        (text() + "a,b\n", "line 7: 2 values instead of 3. Complete"),
        (text(header=None) + "a,b,1,2\n", "line 6: 4 values instead of 3"),
        (text() + "a,,1\n", "line 7: '' is not a valid item id"),
        (text() + 'a,"b,1\nc,d,2\n', "line 7: a quote is not closed"),
        ("", "is empty"),
        ("user,item,rating\n", "no rows"),
        ("a,x,3\nb,y,3\n", "every rating is 3"),
        ("user,m1,m2,m3,m4\na,1,2,,4\nb,,3,4,5\n", "wide users x items matrix"),
        ("user,101,102,103\na,1,2,3\nb,2,3,4\n", "wide users x items matrix"),
        (",101,102\n1,1,2\n2,2,3\n", "wide users x items matrix"),
        ("1,2,0,4,5\n0,3,4,5,1\n", "wide users x items matrix"),
        ('user,item\na,"[1, 2]"\nb,[3]\n', r"line 2: '\[1, 2\]' is a list"),
        ("user,item,rating\n,,\n", "no rows"),
        ("one\ncolumn\n", "no separator gives"),
        ('{"user": 1, "item": 2}\n\n{"user": 1,\n', "line 3: .* not a valid JSON object"),
        ('// ours\n{"user": 1, "item": 2}\n', "line 1: .* not a valid JSON object"),
        ('[{"user": 1, "item": 2},', "array is not closed"),
        ('[\n{"user": 1, "item": 2},\n{"user": 1, "it', "line 3: .* not a valid JSON object"),
        ("[[1, 2], [3, 4]]", "line 1: .* not a valid JSON object"),
        ("[]", "is empty"),
        (frame().to_json(), "a single JSON object"),
        (frame().to_json(orient="table", indent=2), "a single JSON object"),
        (workbook(a=[HEADER, *ROWS, ("a", "b", "#N/A")]), "row 7: '#N/A' is not a number"),
        (workbook(a=[HEADER, *ROWS])[:-200], "cannot be read as a workbook"),
        (xls([HEADER, *ROWS])[:-3000], "cannot be read as a workbook"),
        (frame()[:0].to_parquet(), "is empty"),
        (text().encode("utf-16-le"), "is not text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not text"),
        (b"PAR1 and then nothing", "damaged Parquet"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_an_error_with_its_name_and_the_cause(content, message):
    with pytest.raises(UserError, match=rf"ratings\.txt.*{message}"):
        read(content)


def test_too_few_rows_for_the_folds():
    with pytest.raises(UserError, match=r"ratings\.txt: 5 ratings are too few for 5 folds"):
        prepare(sweep_config([]), dataset(text()))
