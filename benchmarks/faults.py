"""The suite's damage and kills, many times over.

python benchmarks/faults.py [damage] [kills]
"""

import os
import sys
import tempfile
from pathlib import Path

from harness import run_cases

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests import faults


def damage():
    faults.fuzz(2000)


def kills():
    print("outputs after 200 kills:", faults.kill_writers(200))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run_cases([damage, kills])
