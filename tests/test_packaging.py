import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.helpers import ROOT


def test_the_wheel_has_its_configs_and_runs_from_any_folder():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")
    assert {path.name for path in Path("site").iterdir() if path.suffix != ".dist-info"} == {"recsweep"}
    assert Path("site/recsweep/report/page.html").exists()
    Path("site/recsweep/bundled/conf/data/synthetic.yaml").write_text("name: synthetic\nratings: 777\n")
    command = [sys.executable, "-m", "recsweep", "data", "sweeps=smoke"]
    ran = subprocess.run(command, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True)
    assert "777" in ran.stdout, ran.stderr
