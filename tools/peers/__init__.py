"""The parts of benchmark_peers.py."""

import os
import sys
from pathlib import Path

# Where `tools/bootstrap peers` puts the engines that the tests do without.
PACKAGES = Path(__file__).resolve().parents[2] / ".deps/peers"
sys.path.append(str(PACKAGES))
os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), str(PACKAGES)])
os.environ["PATH"] += f"{os.pathsep}{PACKAGES / 'bin'}"
