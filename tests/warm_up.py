"""The fork server runs one small sweep, so that its children start with the libraries loaded and set up."""

import contextlib
import gc
import io
import os
import tempfile
import threading

from tqdm import tqdm

from recsweep.cli.main import main
from tests import processes, shortcuts  # noqa: F401 - the children run `processes`
from tests.helpers import SMALL

tqdm.set_lock(threading.RLock())  # its own is shared between processes, and a killed child could leave it held
tqdm.monitor_interval = 0  # no thread may be running at a fork
shortcuts.skip_plots(setattr)
shortcuts.compose_once(setattr)
with (
    tempfile.TemporaryDirectory() as folder,
    contextlib.chdir(folder),
    contextlib.redirect_stdout(io.StringIO()),
    contextlib.redirect_stderr(io.StringIO()),
):
    os.environ["RECSWEEP_DATA"] = folder  # or it would fill the cache of the test that starts the server
    main(["sweep", *SMALL, "search.trials=1"])
gc.freeze()
