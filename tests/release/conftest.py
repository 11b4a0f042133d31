"""These tests borrow the tools of the other folders."""

import sys
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("batch", "eeglab")]
