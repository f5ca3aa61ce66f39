"""The layout that jail.sh sets up."""

from pathlib import Path

PACKAGES = Path("/srv/harnesses/pkg")
REPOSITORY = Path("/srv/repository")
# Not on PATH, because a per-user install has to work without that.
SCOPE = Path("/srv/bin/scope")
RUN = Path("/srv/run")
HOME = RUN / "home"
WORKSPACE = RUN / "workspace"
LOG = RUN / "log"
