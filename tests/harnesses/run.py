"""Starts one jail for each harness, and reports."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import team
from harnesses import HARNESSES
from paths import REPOSITORY

# More would only make each slower on a two-core machine, and bring the hooks' timeouts nearer.
JAILS_AT_ONCE = 2
NAMES = [team.NAME, *HARNESSES]


def prove(root: Path, scope: Path, runs: Path, name: str) -> bool:
    jail = Path(__file__).resolve().with_name("jail.sh")
    inside = ["/usr/bin/python3", "-B", "-u", str(REPOSITORY / "tests/harnesses/inside.py"), name]
    started = time.monotonic()
    result = subprocess.run(
        [str(jail), str(root), str(scope), str(runs / name), *inside],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    verdict = "passed" if result.returncode == 0 else f"FAILED with status {result.returncode}"
    print(f"{name}: {verdict} in {time.monotonic() - started:.0f} s\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="where the harnesses are installed")
    parser.add_argument("scope", type=Path, help="the binary to test")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    arguments = parser.parse_args()
    names = list(dict.fromkeys(arguments.names or NAMES))
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"no such harness: {', '.join(unknown)}")

    runs = Path(tempfile.mkdtemp(prefix="scope-harnesses-"))
    with ThreadPoolExecutor(JAILS_AT_ONCE) as pool:
        results = list(pool.map(partial(prove, arguments.root, arguments.scope, runs), names))
    if all(results):
        shutil.rmtree(runs)
        return 0
    print(f"Each harness's home, workspace, output and model requests are kept in {runs}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
