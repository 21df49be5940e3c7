"""Test files, pairs to score, and the tables of users and items."""

import io
from pathlib import Path

import pandas as pd
import pytest

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.workflows.steps.inputs import load_data
from tests.helpers import ROOT
from tests.reading import CLEAN, dataset, frame, offered, question, table, text, write, zipped

ATTRIBUTES = ("model=fm", "model.attributes=true")
MODEL = f"from={ROOT / 'tests/stored/model'}"
STORED = pd.read_csv(ROOT / "tests/stored/ratings.csv").set_axis(["user", "item", "rating"], axis=1)


def with_test(test, *overrides):
    write("train.csv", frame().drop(range(0, 200, 4)).to_csv(index=False))
    write("test.csv", test.to_csv(index=False))
    return dataset(None, "data.test_path=test.csv", *overrides, name="train.csv")


TEST = frame()[::4]
WRONG_TESTS = {
    "shares almost no user ids": TEST.assign(user="u" + TEST["user"]),
    "shares almost no item ids": TEST.assign(item="0" + TEST["item"]),
    "users and items swapped": TEST.rename(columns={"user": "item", "item": "user"}),
    "run from 2 to 10": TEST.assign(rating=TEST["rating"] * 2),
    "run from 0.2 to 1": TEST.assign(rating=TEST["rating"] / 5),
    "run from 1 to 3": TEST.assign(rating=(TEST["rating"] + 1) / 2),
    "run from 1 to 55": TEST.assign(rating=[55, *TEST["rating"][1:]]),
}


@pytest.mark.parametrize("message", WRONG_TESTS)
def test_a_test_file_of_other_ids_or_another_scale_is_an_error_with_a_way_to_insist(message):
    with pytest.raises(UserError, match=rf"test\.csv.*{message}") as asked:
        with_test(WRONG_TESTS[message])
    assert len(with_test(WRONG_TESTS[message], *offered(str(asked.value))).test) == 50


def test_a_test_file_may_have_floats_for_ids_or_only_likes_but_needs_its_ratings():
    assert with_test(TEST.astype(float)).digest == with_test(TEST).digest
    assert with_test(TEST[TEST["rating"] > 3]).test.values.min() == 4
    with pytest.raises(UserError, match="no column is named as the rating"):
        with_test(TEST[["user", "item"]])


def predicted(cli, pairs, *options):
    write("pairs.csv", pairs.to_csv(index=False))
    return pd.read_csv(io.StringIO(cli("predict", MODEL, "pairs=pairs.csv", *options).out), dtype=str)


def test_pairs_with_floats_for_ids_are_found(cli):
    pairs = STORED[["user", "item"]]
    assert predicted(cli, pairs.astype(float)).equals(predicted(cli, pairs))


def test_predict_carries_the_other_columns_through(cli):
    pairs = pd.DataFrame({"row": ["007", "8"], "sku": 4, "customer": ["5", ""], "status": "=1", "=note": "a,\nb"})
    found = predicted(cli, pairs).drop(columns="prediction").fillna("")
    assert found.columns.tolist() == ["user", "item", "status", "row", "status_given", "'=note"]
    assert found.to_numpy().tolist() == [
        ["5", "4", "ok", "007", "'=1", "a,\nb"],
        ["", "4", "unknown user", "8", "'=1", "a,\nb"],
    ]


def test_a_column_named_by_a_number_keeps_its_name(cli):
    pairs = pd.DataFrame({"item": [4], "user": 5, "2020": "x"})
    assert predicted(cli, pairs, "columns.user=1", "columns=[1,0]").columns[-1] == "2020"
    assert list(items_of("item,kind,2020\n101,a,1\n102,b,0\n", *ATTRIBUTES).attributes) == ["kind", "2020"]


def test_pairs_of_other_ids_are_an_error_unless_they_are_said_to_be_new(cli):
    strangers = STORED.assign(user="u" + STORED["user"].astype(str))
    assert set(predicted(cli, strangers, "new_ids=true")["status"]) <= {"unknown user", "unknown user and item"}
    error = cli("predict", MODEL, "pairs=pairs.csv", fails=True).err
    assert "shares almost no user ids" in error
    assert " new_ids=true" in error


def test_the_questions_about_pairs_name_the_options_of_predict(cli):
    write("pairs.csv", "wer,was\n5,4\nZoë,4\n".encode("latin-1"))
    assert " encoding=NAME" in cli("predict", MODEL, "pairs=pairs.csv", fails=True).err
    assert " columns=[USER,ITEM]" in cli("predict", MODEL, "pairs=pairs.csv", "encoding=latin-1", fails=True).err
    for columns in (["columns=[0,1]"], ["columns.user=wer", "columns.item=1"]):
        assert "\nZoë,4," in cli("predict", MODEL, "pairs=pairs.csv", "encoding=latin-1", *columns).out


def items_of(content, *overrides):
    write("items.csv", content)
    return dataset(table("user,item,rating"), "data.item_path=items.csv", *overrides).items


@pytest.mark.parametrize("mark", ["-", "n/a", "unknown", ""])
def test_a_mark_among_prices_is_a_missing_value(mark):
    rows = [(item, mark if item == 120 else round(item * 1.37, 2)) for item in range(101, 141)]
    items = items_of(text(",", ("item", "price"), rows=rows), *ATTRIBUTES)
    assert items.attributes["price"].shape == (40, 10)
    assert [key for key, row in zip(items.ids, items.attributes["price"].sum(axis=1), strict=True) if not row] == [
        "120"
    ]


def test_an_item_table_is_keyed_by_its_first_column_and_its_title_can_be_named():
    content = text("\t", ("item_ids", "name", "kind"), rows=[(n, f"Thing {n}", n % 2) for n in range(101, 116)])
    items = items_of(content, *ATTRIBUTES)
    assert items.titles == [f"Thing {key}" for key in items.ids]
    assert (len(items.ids), list(items.attributes)) == (15, ["kind"])
    assert items_of(content, "data.columns.title=kind").titles == [str(int(key) % 2) for key in items.ids]
    assert items_of(pd.DataFrame({"item": [101.0], "title": "One"}).to_csv()).titles.count("One") == 1


def test_titles_can_come_with_the_ratings_but_a_reviews_title_is_none():
    content = table("user,item,rating,title,label2", lambda n, user, item, rating: (user, item, rating, n, f"x{item}"))
    assert dataset(content).items.titles is None
    assert dataset(content, "data.columns.title=label2").items.titles[0] == f"x{CLEAN[0][1]}"


@pytest.mark.parametrize("overrides", [(), ATTRIBUTES])
def test_an_item_table_of_other_ids_is_an_error(overrides):
    write("items.csv", text(",", ("item", "title", "kind"), rows=[(n, "Thing", 1) for n in range(115, 200)]))
    assert "shares almost no item ids" in question(table("user,item,rating"), "data.item_path=items.csv", *overrides)


@pytest.mark.parametrize(("users", "encoding"), [("1::F::1::10::48067\n", "latin-1"), ("1::139564917\n", "utf-8")])
def test_each_movies_dat_has_its_known_encoding(users, encoding):
    files = {"ratings.dat": "1::1::5::1\n1::2::3::2\n", "users.dat": users, "movies.dat": "1::Amélie (2001)::Comedy\n"}
    archive = zipped({f"set/{name}": content.encode(encoding) for name, content in files.items()})
    assert dataset(archive, name="set.zip").items.titles == ["Amélie (2001)", ""]


def test_only_the_named_fields_become_attributes():
    Path("items.csv").write_text("item,genre,year\n0043,Comedy,1999\n")
    Path("users.csv").write_text("user,age,town\nZoë,30,Graz\n")
    tables = ("model=fm", "model.attributes=true", "data.item_path=items.csv", "data.user_path=users.csv")
    data = dataset(text(), *tables, "data.fields=[town,genre]")
    assert (list(data.users.attributes), list(data.items.attributes)) == (["town"], ["genre"])
    with pytest.raises(UserError, match="no attribute 'colour'"):
        dataset(text(), *tables, "data.fields=colour")
    with pytest.raises(UserError, match="no model uses them"):
        load_data(sweep_config(["data=file", "data.path=ratings.txt", "data.fields=genre"]))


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
