import base64
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import PROGRAMS, SMALL, answers, free_port, running, summary, wait_until

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt-get install chromium")]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture
def page():
    """A page that reaches nothing but loopback and files, and notes what else it was asked to."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        opened = browser.new_page(viewport={"width": 1500, "height": 1000})
        opened.errors, opened.outside = [], []
        opened.on("console", lambda message: message.type == "error" and opened.errors.append(message.text))
        opened.on("pageerror", opened.errors.append)
        opened.route(
            re.compile(r"^(?!http://127\.0\.0\.1:|file:)"),
            lambda route: (opened.outside.append(route.request.url), route.abort()),
        )
        opened.route(re.compile("/mlflow/assistant/"), lambda route: route.abort())  # it would look for an LLM server
        expect.set_options(timeout=60_000)
        yield opened


def assert_readable(page, report, width):
    """Nothing is off the screen, every picture is drawn, and no label in one is under 9 px."""
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(Path(report).absolute().as_uri())
    expect(page.locator(".answer p").first).to_be_in_viewport()
    rights = page.evaluate("[...document.querySelectorAll('body *')].map(each => each.getBoundingClientRect().right)")
    assert max(rights) <= width
    images = page.evaluate("[...document.images].map(each => [each.src, each.naturalWidth, each.width, each.y])")
    assert len(images) == 8
    for address, natural, shown, _ in images:
        svg = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")).decode()
        points = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert natural > 0
        assert points * 4 / 3 * shown / natural >= 9
    assert (page.errors, page.outside) == ([], [])
    return [top for *_, top in images]


@pytest.mark.plots
@pytest.mark.usefixtures("no_mlflow")
def test_a_sweeps_report_on_a_desktop_and_a_phone(cli, page):
    cli("sweep", *SMALL, "search.trials=8", "out=run")
    assert len(set(assert_readable(page, "run/report.html", 1280))) < 8, "some panels stand side by side"
    assert len(set(assert_readable(page, "run/report.html", 390))) == 8


@pytest.mark.usefixtures("no_mlflow")
def test_the_reproductions_report_on_a_desktop_and_a_phone(cli, page):
    small = ["data.ratings=1500", "optimizer.epochs=2", "search.repeats=1", "model.k=20", "split.folds=2"]
    cli("reproduce", "data=synthetic", *small, "workers=1", "out=run")
    for width, is_beside in ((1280, True), (390, False)):
        assert_readable(page, "run/report.html", width)
        figure = page.locator(".beside", has_text="IMMF beats LBRMF").first
        picture, claim = (figure.locator(part).first.bounding_box() for part in ("img", "h3"))
        assert (claim["y"] < picture["y"] + picture["height"]) == is_beside


def test_the_link_and_the_models_page_in_the_mlflow_ui(cli, page):
    port, environment = free_port(), os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(PROGRAMS / "mlflow", "ui", f"--port={port}", "--workers=1", env=environment):
        search = ["sweep", *SMALL, "search.trials=12", "search.parallel=1"]
        link = cli(*search, "out=run", "study=mine").out.split()[-1].replace(":5000/", f":{port}/")
        cli(*search, "split=kfold")
        found = summary("run")
        complete = pd.read_csv("run/trials.csv").dropna(subset="mae").sort_values("mae")["number"].tolist()
        assert found["trials"]["pruned"]

        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        page.goto(link)
        expect(page.get_by_text(f"{len(complete)} matching runs")).to_be_visible()
        expect(page.get_by_text(f"{found['validation']['mae']}"[:6]).first).to_be_visible()
        links = page.get_by_role("link", name=re.compile(r"#\d+ seed 0")).all()
        names = [each.inner_text() for each in sorted(links, key=lambda each: each.bounding_box()["y"])]
        assert [int(re.search(r"#(\d+)", name)[1]) for name in names] == complete
        assert [name.startswith("★") for name in names] == [True] + [False] * (len(complete) - 1)

        for name in names[:2]:
            page.get_by_role("row").filter(has_text=name).get_by_role("checkbox").check()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 2 Runs")).to_be_visible()
        for name in ("log10_model.lambda2", "validation_mae"):
            expect(page.get_by_role("row").filter(has_text=name).first).to_be_visible()

        page.set_viewport_size({"width": 5000, "height": 1000})  # it draws only the columns on the screen
        page.goto(link)
        page.get_by_role("link", name="Models", exact=True).click()
        row = page.get_by_role("row").filter(has=page.get_by_role("link", name="mine", exact=True))
        expect(row).to_contain_text("synthetic")
        expect(row).to_contain_text(f"{found['test']['mae']}"[:6])
        assert page.outside == []
