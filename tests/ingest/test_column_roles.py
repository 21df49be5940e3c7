"""Which column is which, and what its values are: read right, or asked."""

import pandas as pd
import pytest

from recsweep.config.compose import sweep_config
from recsweep.data import Scale
from recsweep.search.identity import identity_of
from recsweep.workflows.steps.inputs import prepare
from tests.reading import CLEAN, HEADER, LOG, ROWS, dataset, frame, offered, question, read, rows_of, table, text

EPOCH = 1_700_000_000

RATINGS = {
    "an author beside the user": table("profileName,book_id,rating,author", lambda n, *row: (*row, f"writer{n % 4}")),
    "an author beside the user's id": table("user_id,book_id,rating,author", lambda n, *row: (*row, f"writer{n % 4}")),
    "an author as the user": table("author,item,rating"),
    "one known name": table("user_id,trail_id,trail_stars"),
    "an unknown item among others": table("userID,cafeID,rating,noise", lambda n, *row: (*row, n % 2)),
    "an id as the user": table("id,movie,rating"),
    "shops as the items": table("user,store_id,rating"),
    "a number among the names": table("item,user,rating,2020", lambda n, u, i, r: (i, u, r, n)),
    "a grade": table("user,item,grade"),
    "votes beside the rating": table("overall,vote,reviewerID,asin", lambda n, u, i, r: (r, n, u, i)),
    "Chinese": table("顾客,商品,评分"),
    "Russian": table("Оценка,ID пользователя,Товар", lambda n, u, i, r: (r, u, i)),
    "Spanish": table("id_usuario,Artículo,Valoración"),
    "the index and header of pandas": pd.DataFrame(CLEAN).to_csv(),
    "that index, saved twice": frame().reset_index(names="Unnamed: 0").to_csv(),
}


@pytest.mark.parametrize("case", RATINGS)
def test_ratings_that_leave_no_doubt(case):
    assert read(RATINGS[case]) == CLEAN


@pytest.mark.parametrize("header", ["顾客,商品,评分", "ผู้ใช้,สินค้า,คะแนน", "a,b,c", "u1,i1,r1", "item,user,rating"])
def test_positions_work_under_any_header(header):
    assert read(table(header), "data.columns=[0,1,2]") == CLEAN
    assert read("Export\nof,March\n" + table(header), "data.columns=[0,1,2]") == CLEAN


def test_words_above_words_are_asked_about():
    content = text(",", ("wer", "was"), rows=[row[:2] for row in WORDS])
    assert offered(question(content)) == ["data.header=true", "data.header=false"]
    assert read(content, "data.header=true", "data.columns=[0,1]") == read(content, "data.columns=[wer,was]") == WORDS
    assert read(content, "data.header=false") == [("wer", "was", 1), *WORDS]


def test_positions_count_the_index_of_pandas():
    assert read(pd.DataFrame(CLEAN).to_csv(), "data.columns=[1,2,3]") == CLEAN


def test_columns_can_be_chosen_by_name_and_a_list_adds_to_single_roles():
    assert read(text(header=("wer", "was", "größe")), "data.columns=[wer,was,größe]") == ROWS
    reversed_rows = text(header=None, rows=[(r, i, u, "soon") for u, i, r in [*ROWS, ROWS[-1]]])
    overrides = ["data.columns=[2,1,0]", "data.columns.time=false"]
    assert read(reversed_rows, *overrides) == read(reversed_rows, *overrides[::-1]) == ROWS


LOGS = {
    "two columns": (table("user,item", lambda n, u, i, r: (u, i)), False),
    "two columns without a header": (table(None, lambda n, u, i, r: (u, i)), False),
    "an item without a usual name": (table("user,artist", lambda n, u, i, r: (u, i)), False),
    "all ones": (table("visitorid,itemid,event", lambda n, u, i, r: (u, i, 1), "\t"), False),
    "all ones as ratings": (table(None, lambda n, u, i, r: (u, i, 1)), False),
    "baskets": (table("user,item,basket_id", lambda n, u, i, r: (u, i, 5000 + n // 5)), False),
    "a word for the device": (table("user,item,device", lambda n, u, i, r: (u, i, ("phone", "tv")[n % 2])), False),
    "release dates": (table("user,item,release_date", lambda n, u, i, r: (u, i, f"2020-01-{r}")), False),
    "times without a header": (table(None, lambda n, u, i, r: (u, i, EPOCH + n)), True),
    "milliseconds without a header": (table(None, lambda n, u, i, r: (u, i, (EPOCH + n) * 1000)), True),
    "played_at": (table("user,item,played_at", lambda n, u, i, r: (u, i, EPOCH + n)), True),
    "times without a usual name": (table("user,item,when", lambda n, u, i, r: (u, i, EPOCH + n)), True),
    "the only dates among others": (
        table("t_dat,user,item,price,ean", lambda n, u, i, r: (pd.Timestamp(EPOCH + n, unit="s"), u, i, r, EPOCH + r)),
        True,
    ),
    "epochs under a name that hints at them": (
        table("user,item,t_epoch,price", lambda n, u, i, r: (u, i, EPOCH + n, r)),
        True,
    ),
    "a date for each user": (table("user,item,since,price", lambda n, u, i, r: (u, i, f"2020-01-{u}", r)), False),
    "a date for each item": (
        table("user,item,since,price", lambda n, u, i, r: (u, i, f"{int(i) + 1900}-01-01", r)),
        False,
    ),
    "names that pass for dates": (
        table("user,item,shop,price", lambda n, u, i, r: (u, i, f"Supermarket {1000 + n}", r)),
        False,
    ),
    "sessions": (table("SessionId,ItemId,Time,Device", lambda n, u, i, r: (u, i, EPOCH + n, "phone")), True),
    "sessions beside users": (table("session_id,user,item", lambda n, u, i, r: (n // 3, u, i)), False),
    "purchases": (
        table("household_id,product_id,quantity,sales,transaction_timestamp", lambda n, *row: (*row, n, EPOCH + n)),
        True,
    ),
}


@pytest.mark.parametrize("case", LOGS)
def test_logs_that_leave_no_doubt(case):
    content, has_times = LOGS[case]
    data = dataset(content)
    assert (data.kind, rows_of(data)) == ("log", LOG)
    assert (
        (data.interactions.times.tolist() == list(range(EPOCH, EPOCH + 200)))
        if has_times
        else data.interactions.times is None
    )


ITEM_FIRST = [(f"SKU{n % 4}", f"SHOPPER{n}", 1 + n % 5, EPOCH + n) for n in range(200)]
WORDS = [(user.translate({48 + n: 97 + n for n in range(10)}), chr(int(item)), 1) for user, item, _ in CLEAN]

UNRATED = [(str(n % 20), str(200 + n // 20), 0) for n in range(300)]

# The file, a part of the question, which of its answers is right, and the rows.
DOUBTS = {
    "row numbers": (pd.DataFrame(CLEAN).to_csv(header=False), "numbers the rows", 0, CLEAN),
    "shuffled row numbers": (table(None, lambda n, *row: (n * 7 % 201, *row)), "numbers the rows", 0, CLEAN),
    "the item first": (
        text(",", None, rows=ITEM_FIRST),
        "other way round",
        0,
        [(u, i, r) for i, u, r, _ in ITEM_FIRST],
    ),
    "few users indeed": (text(",", None, rows=ITEM_FIRST), "4 users have 200", 1, [row[:3] for row in ITEM_FIRST]),
    "two ratings": (table("user,item,rating,score", lambda n, *row: (*row, n)), "rating or score", 0, CLEAN),
    "an unknown rating": (table("user,item,größe"), "größe has numbers", 0, CLEAN),
    "quantities": (table("user,item,quantity"), "quantity has numbers", 1, CLEAN),
    "shops": (table("user,item,shop"), "shop has numbers", 2, LOG),
    "a likely rating": (table("user,item,my_rating,text", lambda n, *row: (*row, "ok")), "my_rating has", 0, CLEAN),
    "baskets without a header": (table(None, lambda n, u, i, r: (u, i, 5000 + n)), "too large for a rating", 2, LOG),
    "quantities without a header": (table(None, lambda n, u, i, r: (u, i, 1 if n % 3 else r)), "its lowest", 2, LOG),
    "times as a score": (
        table("user,item,score", lambda n, u, i, r: (u, i, EPOCH + n)),
        "too large for a rating",
        2,
        LOG,
    ),
    "zeros for not rated": (text(rows=CLEAN + UNRATED), "300 of its 500 ratings are 0", 0, CLEAN),
    "fewer such zeros": (text(rows=CLEAN + UNRATED[:150]), "ratings are 0", 0, CLEAN),
    "zeros as ratings": (text(rows=CLEAN + UNRATED), "ratings are 0", 1, CLEAN + UNRATED),
    "numbers as a header": (pd.DataFrame(CLEAN).to_csv(index=False), "line 1: 0,1,2 may be", 1, CLEAN),
}


@pytest.mark.parametrize("case", DOUBTS)
def test_a_doubt_is_asked_and_its_answer_reads_the_file(case):
    content, words, right, rows = DOUBTS[case]
    asked = question(content)
    assert words in asked
    assert read(content, offered(asked)[right]) == rows


@pytest.mark.parametrize(
    "header",
    [
        "nick,book_id,rating,author",
        "user,order_id,rating,dish",
        "user,price,rating,date",
        "wer,was,wie,wann",
        "session_id,item,rating,account",
    ],
)
def test_a_column_that_is_not_named_as_an_id_is_not_taken_for_one(header):
    assert "no column is named as the" in question(table(header, lambda n, *row: (*row, n % 7)))


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        (lambda n, u, i, r: (EPOCH + n, u, i), "[1,2]"),
        (lambda n, u, i, r: (u, f"2021-03-0{r}", i), "[0,2]"),
        (lambda n, u, i, r: (u, i, "view", EPOCH + n), "[0,1]"),
    ],
)
def test_a_log_in_another_order_is_asked_about_and_keeps_its_times(row, answer):
    assert offered(question(table(None, row)))[-1] == "data.columns=[USER,ITEM]"
    data = dataset(None, f"data.columns={answer}")
    assert (rows_of(data), len(data.interactions.times)) == (LOG, 200)


def test_a_column_that_was_given_as_the_time_is_no_rating():
    data = dataset(table(None), "data.columns.time=2")
    assert (rows_of(data), data.interactions.times.tolist()) == (LOG, [rating for _, _, rating in CLEAN])


def test_a_table_has_ratings_or_counts():
    content = table("user,item,rating,plays", lambda n, *row: (*row, 1))
    assert read(content, "data.columns.count=plays") == LOG
    assert "ratings or counts" in question(content, "data.columns.count=plays", "data.columns.rating=rating")


def test_a_question_shows_the_columns_and_makes_up_no_example(cli):
    content = table(None, lambda n, u, i, r: (u, i, n % 9, n % 4, r, "\x1b[2J2020-01-01"))
    asked = question(content)
    assert offered(asked)[0] == "data.columns=[USER,ITEM,RATING]"
    assert ["2", "0, 1, 2, 3"] in [line.split(maxsplit=1) for line in asked.splitlines()]
    shown = cli("data", "data=file", "data.path=ratings.txt", fails=True).err
    assert "0, 1, 2, 3" in shown
    assert "\x1b" not in shown
    assert read(content, "data.columns=[0,1,4]") == CLEAN


def test_orders_by_guests_are_dropped_and_reported(capsys):
    content = table("OrderNo,PartCode,Units,CustomerID,Region", lambda n, u, i, r: (n, i, r, u if n % 10 else "", "N"))
    assert offered(question(content))[:2] == ["data.columns=[3,ITEM,RATING]", "data.columns=[3,ITEM]"]
    assert read(content, "data.columns=[3,1]") == [row for n, row in enumerate(LOG) if n % 10]
    assert "not used: OrderNo, Units, Region; dropped 20 without a user" in capsys.readouterr().err


def test_a_log_keeps_its_repeats_and_their_times_but_not_returns(capsys):
    rows = [
        ("a", "x", 2, 50),
        ("a", "x", 1.5, 40),
        ("a", "y", -1, 1),
        ("b", "y", 0, 1),
        ("b", "x", "", 1),
        ("b", "", 1, 1),
    ]
    data = dataset(text(",", ("user", "item", "hours", "time"), rows=rows), "data.columns.count=hours")
    assert (rows_of(data), data.interactions.times.tolist()) == ([("a", "x", 2), ("a", "x", 1.5)], [50, 40])
    assert "1 without an item, 2 with no count or a count of 0, 1 with a negative count" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["stars", "book"])
def test_a_wide_matrix_is_known_though_an_item_has_the_name_of_a_role(name):
    rows = [(user, *((user * item) % 3 // 2 for item in range(8))) for user in range(30)]
    assert "wide users x items matrix" in question(text(header=("user", *"abc", name, *"defg"), rows=rows))


@pytest.mark.parametrize("blank", ["", "NULL", "0000-00-00 00:00:00"])
def test_a_few_rows_without_a_time_are_dropped_and_many_are_an_error(blank, capsys):
    def content(every):
        return table("user,item,date", lambda n, u, i, r: (u, i, f"2021-03-0{r}" if n % every else blank))

    assert read(content(100)) == LOG[1:100] + LOG[101:]
    assert "dropped 2 without a time" in capsys.readouterr().err
    assert "line 2: the time is missing, as in 25% of the rows" in question(content(4))
    assert read(content(1)) == LOG


def test_the_read_line_counts_repeats_and_returns(capsys):
    def line(repeats, *overrides):
        rows = [(*row[:2], 1, "shop") for row in LOG] + [(*row[:2], -1, "shop") for row in LOG[:repeats]]
        dataset(text(",", ("user", "item", "Quantity", "channel"), rows=rows), *overrides)
        return capsys.readouterr().err

    assert line(0).endswith("nothing dropped.\n")
    assert "In 2 rows (1%), a user-item pair repeats. Quantity is negative in 2 rows, so returns are" in line(2)
    assert offered(line(50)) == ["data.seen=keep", "data.columns.count=Quantity"]
    assert "data.seen" not in line(50, "data.seen=keep")
    assert line(50, "data.columns.count=Quantity").endswith("dropped 50 with a negative count.\n")


@pytest.mark.parametrize("mark", [",", "."])
def test_a_mark_that_may_group_thousands_is_not_taken_for_a_decimal_one(mark):
    content = f"user;item;plays\na;x;950\na;y;3{mark}402\n"
    assert f"line 3: '3{mark}402' may have" in question(content, "data.columns.count=plays")
    assert read(content + f"b;x;0{mark}5\n", "data.columns.count=plays")[1][2] == pytest.approx(3.402)
    assert read(content.replace(mark, "\xa0"), "data.columns.count=plays")[1][2] == 3402


def test_a_log_is_described_as_one_and_no_rating_model_takes_it(cli):
    dataset(table("user,item,date", lambda n, u, i, r: (u, r, f"2021-03-{n % 28 + 1:02}")))
    file = ("data=file", "data.path=ratings.txt")
    ran = cli("data", *file)
    assert "implicit feedback, 200 interactions, 20 users, 5 items, with times" in ran.err
    facts = dict(map(str.strip, line.split("  ", 1)) for line in ran.out.split("\n\n")[0].splitlines())
    assert facts["distinct pairs"] == str(len({(user, rating) for user, _, rating in CLEAN}))
    assert facts["times"] == "2021-03-01 00:00 to 2021-03-28 00:00"
    assert "rating" not in ran.out
    for command in ("sweep model=immf", "sweep model=fm", "compare models=[immf,fm]"):
        assert "is implicit feedback" in (error := cli(*command.split(), *file, fails=True).err.splitlines()[-1])
        assert "model=ials" in error


@pytest.mark.parametrize("far", [55, 10, -99, 9.5])
def test_a_far_rating_is_asked_about_with_its_line(far):
    content = table("user,item,rating", lambda n, u, i, r: (u, i, far if n == 10 else r))
    asked = question(content)
    assert f"line 12: the rating {far} " in asked
    missing, count, scale = offered(asked)
    assert read(content, missing) == CLEAN[:10] + CLEAN[11:]
    assert dataset(content, count).kind == "log"
    assert read(content, scale)[10][2] == far
    assert "line 12" in question(content, "data.scale=[1,5]")


def test_play_counts_and_a_common_code_are_asked_about():
    plays = table("user,item,rating", lambda n, u, i, r: (u, i, 90_000 if n % 50 == 7 else 10 * r * r), "\t")
    assert "if these are counts" in question(plays)
    assert dataset(plays, "data.columns=[0,1,2]", "data.columns.count=2").interactions.values.max() == 90_000
    assert "data.missing=99 " in question(table("user,item,rating", lambda n, u, i, r: (u, i, r if n % 3 else 99)))


@pytest.mark.parametrize(
    "rating",
    [lambda n: 5 if n > 4 else n + 1, lambda n: n % 21 - 10, lambda n: 100 - n % 30 if n else 40, lambda n: int(n < 2)],
    ids=["nearly all fives", "signed", "one low percentage", "rare clicks"],
)
def test_a_skewed_scale_is_not_asked_about(rating):
    assert len(read(table(",".join(HEADER), lambda n, u, i, r: (u, i, rating(n))))) == 200


def test_a_given_scale_is_the_models_and_part_of_the_study():
    data = dataset(table("user,item,rating"))
    plain, given = sweep_config([]), sweep_config(["data.scale=[0,10]"])
    assert prepare(given, data).folds.scale == Scale(0, 10, 5)
    assert identity_of(given, data) == identity_of(plain, data) | {"data.scale": [0, 10]}
