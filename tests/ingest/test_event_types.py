"""Reading a column of event types."""

import pandas as pd
import pytest

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.util.text import event_name
from recsweep.workflows.steps.inputs import load_data
from tests.helpers import funnel

LOG = funnel(users=40)
TARGET = "data.target=[purchase]"


def read(log, *overrides, **options):
    log.to_csv("log.csv", index=False, **options)
    return load_data(sweep_config(["model=ials", "data=file", "data.path=log.csv", *overrides]))


@pytest.mark.parametrize("name", ["event_type", "Behavior", "what"])
def test_several_types_are_shown_with_their_counts(name):
    with pytest.raises(UserError, match=r"data\.target=.*data\.columns\.event=false") as caught:
        read(LOG.rename(columns={"event": name}))
    shown = [line.split() for line in caught.value.evidence.splitlines()[1:]]
    assert shown == [[str(count), event] for event, count in LOG["event"].value_counts().items()]


def test_numbers_as_types_are_not_taken_for_ratings():
    coded = LOG.assign(event=LOG["event"].map({"view": 1, "cart": 3, "purchase": 4})).drop(columns="time")
    assert read(coded, "data.target=4").event_counts == {"4": 240, "1": 480, "3": (LOG["event"] == "cart").sum()}


def test_data_without_other_events_keeps_its_hash():
    plain = LOG.drop(columns="event")
    assert read(LOG, "data.columns.event=false").digest == read(plain).digest
    assert read(LOG.assign(event="purchase")).digest == read(plain).digest
    assert read(LOG, "data.events=[purchase]").digest == read(plain[LOG["event"] == "purchase"]).digest
    assert read(LOG, TARGET).digest not in (read(plain).digest, read(LOG, "data.target=[cart]").digest)


def test_spellings_and_layouts_read_alike():
    clean = read(LOG.replace({"cart": "add_to_cart"}), TARGET).digest
    messy = LOG.assign(event=[event.upper() if n % 2 else event for n, event in enumerate(LOG["event"])])
    messy = messy.replace({"cart": "add-to-cart", "CART": " Add to Cart"})
    assert read(messy, "data.target=Purchase", sep=";").digest == clean
    assert read(messy, TARGET, "data.columns.event=2", header=False).digest == clean
    assert read(messy.assign(rating=1), TARGET).digest == clean


def test_symbols_stay_apart_and_names_are_stable():
    names = [event_name(text) for text in ("+1", "-1", "1.0", "👍", "👎", "product.viewed", "购买", "${x}")]
    assert len(set(names)) == len(names)
    assert all(name.replace("_", "").isalnum() and event_name(name) == name for name in names)


def test_only_target_events_need_a_count():
    data = read(LOG.assign(units=LOG["event"].map({"purchase": 2, "cart": 0})), TARGET, "data.columns.count=units")
    assert data.interactions.values.tolist() == (1 + (LOG["event"] == "purchase")).tolist()


@pytest.mark.parametrize(
    ("log", "overrides", "message"),
    [
        (LOG, ["data.target=[purchse]"], "Did you mean purchase"),
        (LOG, [TARGET, "data.events=[purchase,crat]"], "Did you mean cart"),
        (LOG, [TARGET, "data.events=[view,cart]"], "which data.events leaves out"),
        (LOG, ["data.events=[view,cart]"], "Name those to predict"),
        (LOG.drop(columns="event"), [TARGET], "no column is read as the event type"),
        (LOG.assign(rating=LOG.index % 5 + 1), [TARGET], "event types are for implicit feedback"),
        (LOG.assign(event=[f"e{n % 21}" for n in LOG.index]), ["data.target=e0"], "the limit is 20"),
        (LOG, [TARGET, "data.events=[view,purchase]", "model.event_weights.veiw=1"], "Did you mean view"),
        (LOG, [TARGET, "data.events=[view,purchase]", "model.event_weights.purchase=2"], "always 1"),
        (LOG, [TARGET, "data.events=[view,purchase]", "model.event_weights.view=-1"], "greater than or equal to 0"),
        (LOG.drop(columns="event"), ["model.event_weights.view=1"], "needs a log with event types"),
    ],
)
def test_mistakes_name_their_cause(log, overrides, message):
    with pytest.raises(UserError, match=message):
        read(log, *overrides)


def test_a_test_file_without_types_holds_target_events():
    pd.DataFrame({"user": LOG["user"][:30], "item": LOG["item"][30:60].tolist()}).to_csv("test.csv", index=False)
    data = read(LOG, TARGET, "split=given", "data.test_path=test.csv")
    assert data.event_counts["purchase"] == 240 + 30
    assert data.whole.is_target[-30:].all()
