"""The wheel, unpacked away from the checkout."""

import os
import subprocess
import sys
from email import message_from_bytes

import pytest

from causalconcept import __version__

INFO = f"causalconcept-{__version__}.dist-info"


def test_it_has_one_import_name_and_leaves_the_benchmarks_needs_to_an_extra(site):
    assert {path.name for path in site.iterdir()} == {"causalconcept", INFO}
    assert (site / "causalconcept/py.typed").is_file() and not list(site.rglob("*.pyc"))
    assert (site / "causalconcept/_benchmark/results/published/cpu/leaderboard.json").is_file()
    metadata = message_from_bytes((site / INFO / "METADATA").read_bytes())
    assert metadata["License-Expression"] == "MIT"
    needs = [one for one in metadata.get_all("Requires-Dist") if "snakemake" in one]
    assert needs and all("extra == 'benchmark'" in one for one in needs)


@pytest.mark.slow
def test_the_benchmark_starts_beside_a_users_own_folders_of_the_same_names(site, tmp_path):
    for name in ("workflow", "baselines"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the user\\'s own')")
    command = [sys.executable, "-P", "-m", "causalconcept", "benchmark", "--scale", "cpu"]
    done = subprocess.run(
        [*command, "--data-dir", "nowhere"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "train.parquet is missing" in done.stderr, done.stderr
