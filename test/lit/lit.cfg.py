"""Configures lit. It needs `--param bin=DIR --param llvm=DIR --param out=DIR`."""

# lit defines `config` and `lit_config`.
# ruff: noqa: F821

import os
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
binaries, llvm, out = (Path(lit_config.params[name]).resolve() for name in ("bin", "llvm", "out"))

config.name = "graft"
config.suffixes = [".graft"]
config.test_format = lit.formats.ShTest()
config.test_source_root = str(here)
config.test_exec_root = str(out)
config.environment["PATH"] = os.pathsep.join([str(binaries), str(llvm), os.environ["PATH"]])
config.environment["GRAFT_CACHE_DIR"] = str(out / "cache")
config.substitutions.append(("%verify", str(here / "verify-on-each-target")))
config.substitutions.append(("%refuses-each", str(here / "refuses-each")))
config.substitutions.append(("%summarise-loops", f"{sys.executable} {here}/summarise_loops.py"))
