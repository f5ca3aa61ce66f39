"""Runs one harness's checks. run.py starts this inside the jail."""

import os
import sys

import checks
import team
from expect import Failure
from harnesses import HARNESSES
from model import Model
from paths import HOME
from sessions import Sessions


def main(name: str) -> int:
    if os.getppid() != 1 or os.environ.get("HOME") != str(HOME):
        sys.exit("This starts real harnesses, so it runs only in the jail. Use .ci/harnesses.")

    if name == team.NAME:
        try:
            team.play()
        except Failure as failure:
            print(f"  FAIL {failure}")
            return 1
        return 0

    model = Model()
    sessions = Sessions(HARNESSES[name](model.url), model)
    failed = False
    for check in checks.of(sessions.harness):
        title = check.__name__.replace("_", " ")
        try:
            check(sessions)
        except Failure as failure:
            print(f"  FAIL {title}: {failure}")
            if check in checks.GROUNDWORK:
                print("  The other checks need this one, and were not run.")
                return 1
            failed = True
        else:
            print(f"  ok   {title}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
