import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import PROGRAMS, SMALL, answers, free_port, mlflow_runs, running, wait_until

CHROMIUM = shutil.which("chromium")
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


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt-get install chromium")
@pytest.mark.plots
def test_the_report_and_the_mlflow_ui(cli, page):
    port, environment = free_port(), os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(PROGRAMS / "mlflow", "ui", f"--port={port}", "--workers=1", env=environment):
        link = cli("sweep", *SMALL, "search.trials=8", "out=run", "study=mine").out.split()[-1]
        page.goto(Path("run/report.html").absolute().as_uri())
        expect(page.get_by_role("heading", name="The winner")).to_be_visible()
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
        assert (page.errors, page.outside) == ([], [])

        children = mlflow_runs()[2]
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        page.goto(link.replace(":5000/", f":{port}/"))
        expect(page.get_by_role("link", name="mine", exact=True)).to_be_visible()
        page.get_by_role("row").filter(has_text="mine").get_by_role("button").last.click()
        for run in children[-2:]:
            page.get_by_role("row").filter(has_text=run.info.run_name).get_by_role("checkbox").check()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 2 Runs")).to_be_visible()
        for name in ("model.lambda2", "validation_mae"):
            expect(page.get_by_role("row").filter(has_text=name).first).to_be_visible()
        assert page.outside == []
