import multiprocessing
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing
import rarebird
for name in rarebird.__all__:
    getattr(rarebird, name)
import polars as pl

def work():
    assert pl.DataFrame({"a": range(50_000)}).lazy().sort("a").collect().height == 50_000

child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(30)
child.kill()
raise SystemExit(child.exitcode != 0)
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_importing_starts_no_thread_pool_that_would_hang_a_forked_child():
    assert subprocess.run([sys.executable, "-c", SCRIPT], check=False).returncode == 0
