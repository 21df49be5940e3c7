"""Ids as real exports have them: joined, missing, rounded, respelt, or made of several columns."""

import uuid
from decimal import Decimal
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsweep.data.ids import look_up
from tests.reading import CLEAN, LOG, dataset, frame, offered, question, read, table, text, workbook, write

PAIRS = [row[:2] for row in LOG]
CHECKS = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
SEEDS = st.integers(0, 2**32)


def log(pairs):
    return pd.DataFrame(pairs, columns=["user", "item"]).to_csv(index=False)


def as_read(pairs):
    return [(user, item, 1) for user, item in pairs]


def parquet(**columns):
    pq.write_table(pa.table(columns), "ratings.txt")


@CHECKS
@given(SEEDS, st.sampled_from(["|", ",", ", ", ";", " "]), st.sampled_from(["{}", "N{}", "word"]), st.integers(1, 2))
def test_several_items_in_a_cell_are_asked_about_and_the_answer_splits_them(seed, separator, form, shortest):
    random = np.random.default_rng(seed)
    names = [letter * 3 for letter in "abcdefghijklmnopqrst"] if form == "word" else [*map(form.format, range(20))]
    lists = [(f"u{n % 40}", random.choice(names, random.integers(shortest, 6)).tolist()) for n in range(200)]
    content = log([(user, separator.join(items)) for user, items in lists])
    split, whole = offered(question(content))
    assert read(content, split) == [(user, item, 1) for user, items in lists for item in items]
    assert read(content, whole) == [(user, separator.join(items), 1) for user, items in lists]


def test_lists_of_a_few_names_are_asked_about_though_each_recurs():
    cells = ["|".join(items) for size in (1, 2, 3) for items in permutations(["Tea", "Hot milk", "Cake", "Pie"], size)]
    assert "several items" in question(log([(f"u{n}", cell) for n in range(9) for cell in cells]))


def test_each_item_of_a_cell_has_the_rows_time_and_count_and_errors_keep_their_line():
    content = "user,item,plays,time\na,x | y|,2,10\nb,,1,20\nb,y||NONE|x,3,30\n"
    answers = ("data.item_separator=|", "data.columns.count=plays", "data.missing_ids=NONE")
    assert read(content, *answers) == [("a", "x", 2), ("a", "y", 2), ("b", "y", 3), ("b", "x", 3)]
    assert dataset(content, *answers).interactions.times.tolist() == [10, 10, 30, 30]
    assert "line 5: 'many'" in question(content + "c,x|y,many,40\n", *answers)


WORDS = ["Night", "Train", "Blue", "Moon", "Love", "War", "Star"]
ONE_ITEM = {
    "titles": lambda n: " ".join(WORDS[(n + k * (n // 7 + 1)) % 7] for k in range(1 + n % 3)),
    "numbered titles": lambda n: f"Product {n}",
    "an article last": lambda n: f"{WORDS[n % 7]} {n}, The",
    "a bar": lambda n: f"{WORDS[n % 7]} | {WORDS[n // 7]} mix",
    "a key": lambda n: f"{n % 7}|{n // 7}",
    "an optional variant": lambda n: f"S{n // 3}" + f"|{n % 3}" * (n % 3 > 0),
    "thousands": lambda n: f"{n * 67:,}",
    "hexadecimal": lambda n: f"{n + 10}e45678",
    "as R writes a round number": lambda n: str(99_980 + n).replace("100000", "1e+05"),
    "and the largest": lambda n: str(n) if n else "2e+05",
    "as Java writes a double": lambda n: f"1.23456{n:02}E7",
    "long decimals": lambda n: f"{1205640308657491001 + n}.000",
}


@pytest.mark.parametrize("case", ONE_ITEM)
def test_ids_that_only_resemble_damage_read_without_a_question(case):
    pairs = [(f"u{n % 31}", ONE_ITEM[case](n % 40)) for n in range(400)]
    assert read(log(pairs)) == as_read(pairs)


@pytest.mark.parametrize("cell", ["[101, 102]", "{101,102}"])
def test_a_list_in_brackets_is_refused_even_with_a_separator(cell):
    assert "is a list" in question(log([("a", cell)]), "data.item_separator=comma")


MARKS = ["NA", "NULL", "none", r"\N", "(not set)", "<NA>", "-", "0", "-1", "-2147483648", str(uuid.UUID(int=0))]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("role", ["user", "item"])
def test_a_placeholder_with_many_rows_is_asked_about_and_one_with_few_is_an_id(mark, role, capsys):
    marked = [(mark, item) if role == "user" else (user, mark) for user, item in PAIRS]
    drop, keep = offered(question(log(PAIRS + marked)))
    assert read(None, drop) == LOG
    assert f"dropped 200 without {'a user' if role == 'user' else 'an item'}" in capsys.readouterr().err
    assert read(None, keep) == as_read(PAIRS + marked)
    assert read(log(PAIRS + marked[:14])) == as_read(PAIRS + marked[:14])


def test_a_missing_item_need_not_be_the_commonest_and_the_commonest_may_be_numbered_0():
    counts = {str(n): 600 // (n + 1) for n in range(80)}
    pairs = [(f"u{n % 50}", item) for item, count in counts.items() for n in range(count)]
    assert read(log(pairs)) == as_read(pairs)
    assert "the item 'NONE' has 100 rows" in question(log(pairs).replace(",5\n", ",NONE\n"))


def test_one_answer_names_every_placeholder_and_spares_a_real_item_0():
    real = [(user, str(int(item) - 101)) for user, item in PAIRS]
    content = log(real + [("0", item) for _, item in real] + [(user, "NONE") for user, _ in real])
    assert offered(question(content))[0] == "data.missing_ids=[user:0,NONE]"
    assert read(content, "data.missing_ids=[user:0,NONE]") == as_read(real)


def test_a_test_file_is_asked_about_unless_the_training_data_has_the_id():
    write("test.csv", log(PAIRS[::3] + [("NA", "101")] * 30))
    assert "test.csv: the user 'NA'" in question(log(PAIRS), "data.test_path=test.csv")
    assert len(dataset(log([*PAIRS, ("NA", "102")]), "data.test_path=test.csv").test) == 97


@pytest.mark.parametrize("save", [text, lambda rows: workbook(a=[("user", "item", "rating"), *rows])])
def test_one_failed_formula_is_asked_about(save):
    content = save(rows=[*CLEAN, ("1", "#N/A", 3)])
    assert read(content, offered(question(content))[0]) == CLEAN


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: repr(float(1205640308657491001 + 50 * n)),
        lambda n: f"{float(1205640308657491001 + 50 * n):.1f}",
        lambda n: f"{9780000000000 + 3_000_000 * n:.5E}",
        lambda n: f"{9780000000000 + 3_000_000 * n:.5E}".replace(".", ","),
        lambda n: f"{12345678 + n:g}",
        lambda n: str(9780000000000 + n) if n % 2 else "9.78E+12",
    ],
)
def test_ids_that_lost_digits_stop_the_run(spell):
    assert "has lost digits" in question(log([(spell(int(user)), item) for user, item in PAIRS]))


@pytest.mark.parametrize(("kind", "limit"), [("float64", 2**53), ("float32", 2**24)])
def test_a_column_of_floats_is_exact_up_to_its_limit(kind, limit):
    users = np.array([limit - 1, limit - 2], kind)
    parquet(user=users, item=["x", "y"])
    assert read(None) == [(str(limit - 1), "x", 1), (str(limit - 2), "y", 1)]
    parquet(user=users + 2, item=["x", "y"])
    assert "has lost digits" in question(None)


def test_a_workbook_keeps_15_digits_of_a_number_and_all_of_a_text():
    exact = [(123456789012345, "x"), ("1234567890123456789", "y")]
    assert read(workbook(a=[("user", "item"), *exact])) == [(str(user), item, 1) for user, item in exact]
    assert "row 4: " in question(workbook(a=[("user", "item"), *exact, (1234567890123450, "z")]))


def test_7_and_7_with_decimals_are_one_id():
    assert read(table("user,item,rating", lambda n, u, i, r: (u + ".0" * (n % 2), i + ".00" * (n % 2), r))) == CLEAN
    parquet(user=pa.array([Decimal(7), Decimal(0), Decimal("7.5")], pa.decimal128(38, 9)), item=["x"] * 3)
    assert dataset(None).users.ids == ["7", "0", "7.500000000"]
    assert look_up(pd.Index(["6.000", "7.000"]), [7, "7.0", "7.5"])[1].tolist() == [1, 1, -1]


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()], ids=str)
def test_uuids_in_parquet(kind):
    users = [uuid.uuid5(uuid.NAMESPACE_DNS, user) for user, _ in PAIRS]
    parquet(user=pa.array([user.bytes for user in users], kind), item=[item for _, item in PAIRS])
    assert read(None) == [(str(user), item, 1) for user, (_, item) in zip(users, PAIRS, strict=True)]


@CHECKS
@given(st.lists(st.tuples(*[st.text("a|\\", max_size=3)] * 2).filter(any), min_size=1, max_size=30))
def test_an_id_of_two_columns_is_one_id_for_each_pair_of_values(pairs):
    content = pd.DataFrame(pairs, columns=["artist", "song"]).assign(user="u").to_parquet()
    items = dataset(content, "data.columns.item=[artist,song]").interactions.items
    assert items.tolist() == pd.factorize(pd.Series(pairs))[0].tolist()


def test_an_id_of_two_columns_finds_its_title_and_its_test_rows(capsys):
    songs = frame().assign(artist=lambda rows: rows["item"].str[:2], item=lambda rows: rows["item"].str[2])
    write("test.csv", songs[::4].to_csv())
    write("songs.csv", songs[["artist", "item"]].drop_duplicates().assign(title="Tune").to_csv(index=False))
    data = dataset(
        songs.to_csv(), "data.columns.item=[artist,item]", "data.test_path=test.csv", "data.item_path=songs.csv"
    )
    assert (data.items.ids[0], data.items.titles, len(data.interactions)) == ("10|1", ["Tune"] * 15, 150)
    assert "item=artist+item" in capsys.readouterr().err


@pytest.mark.usefixtures("project")
def test_a_users_own_files_are_read_with_the_same_answers(cli):
    write("ratings.csv", frame().to_csv())
    cli("train", "model=biasmf", "data=file", "data.path=ratings.csv", "out=run")
    write("shelf.csv", "Book Id,Title,My Rating\n101,A,5\n102,B,0\n103,C,2\n104,D,\n")
    shelf = ("recommend", "from=run", "ratings=shelf.csv", "columns.rating=My Rating")
    assert "missing=VALUE" in cli(*shelf, fails=True).err
    assert "missing=0" in cli(*shelf, "missing=", fails=True).err
    assert cli(*shelf, "missing=[0,]").out == cli("recommend", "from=run", "ratings=101:5,103:2").out
    write("pairs.csv", "user,item\n1,101|102\nNA,103\n")
    scored = cli("predict", "from=run", "pairs=pairs.csv", "item_separator=|", "missing_ids=NA").out
    assert [line[:5] for line in scored.splitlines()[1:]] == ["1,101", "1,102"]
    write("sale.json", '[\n"101", 102,\n"103"]')
    new_user = ("recommend", "from=run", "items=110")
    assert cli(*new_user, "only=sale.json").out == cli(*new_user, "only=101,102,103").out
    write("sold.csv", "item\n101\n9.78E+12\n")
    assert "has lost digits" in cli("recommend", "from=run", "user=1", "exclude=sold.csv", fails=True).err
