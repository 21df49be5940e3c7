import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

from tests.helpers import ROOT


def test_the_wheel_has_its_configs_and_runs_from_any_folder():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")
    assert {path.name for path in Path("site").iterdir() if path.suffix != ".dist-info"} == {"recsweep"}
    assert Path("site/recsweep/rendering/page.html").exists()
    Path("site/recsweep/bundled/conf/data/synthetic.yaml").write_text("name: synthetic\nratings: 777\n")
    command = [sys.executable, "-m", "recsweep", "data", "sweeps=smoke"]
    ran = subprocess.run(command, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True)
    assert "777" in ran.stdout, ran.stderr


def test_the_ranges_admit_the_tested_versions_and_none_that_is_known_to_fail():
    declared = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    ranges = {requirement.name: requirement.specifier for requirement in declared}
    pins = dict(
        line.lower().split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line
    )
    assert [name for name, allowed in ranges.items() if pins[name] not in allowed] == []
    failing = {"sqlalchemy": "2.0.36", "pandas": "3.0.0", "matplotlib": "3.9.0", "pydantic": "2.13.0"}
    assert [name for name, version in failing.items() if version in ranges[name]] == []


def test_make_shows_what_it_installs():
    plan = subprocess.run(["make", "-nB", "sweep"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    (install,) = (line for line in plan.splitlines() if "--editable" in line)
    assert "--quiet" not in install
    assert "GB" in plan
