import os
import tempfile
from pathlib import Path

import hypothesis
import pytest

# Tests keep their own cache, shared between workers and subprocesses, away from the user's.
os.environ.setdefault("BEARINGJAX_CACHE", str(Path(tempfile.gettempdir()) / "bearingjax-test-cache"))
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real recordings in ../shared/data")
    return folder
