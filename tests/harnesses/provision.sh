#!/usr/bin/env bash
# usage: provision.sh ROOT
# Installs whatever the suite lacks. Each test is for the pinned version, so a new pin or an
# interrupted install is made good by the next run.
set -euo pipefail
root=$1
mkdir -p "$root/pkg"

from_apt() { # FILE PACKAGE
    [ -x "$1" ] || { apt-get update -q && apt-get install -qy "$2"; }
}

from_conda() { # FOLDER PACKAGE VERSION
    compgen -G "$root/$1/conda-meta/$2-$3.*" >/dev/null && return
    command -v micromamba >/dev/null || { echo "Install micromamba, to get $2." >&2; exit 1; }
    rm -rf "${root:?}/$1"
    micromamba create -q -y -p "$root/$1" -c conda-forge "$2=$3"
}

from_npm() { # FOLDER PACKAGE VERSION [OPTION]
    local folder=$root/pkg/$1
    # npm writes its lock file last.
    [ -f "$folder/package-lock.json" ] &&
        grep -qsF "\"version\": \"$3\"" "$folder/node_modules/$2/package.json" && return
    rm -rf "$folder"
    mkdir "$folder"
    echo '{"private": true}' >"$folder/package.json"
    (cd "$folder" && PATH=$root/node24/bin:$PATH npm install --no-audit --no-fund "${@:4}" "$2@$3")
}

from_pypi() { # FOLDER PACKAGE VERSION
    [ -d "$root/pkg/$1/${2//-/_}-$3.dist-info" ] && return
    rm -rf "$root/pkg/$1"
    "$root/lint/bin/pip" install -q --no-deps --target "$root/pkg/$1" "$2==$3"
}

[ -x /usr/bin/ip ] || from_apt /usr/sbin/ip iproute2
# The jail hides home folders, and with them any Python that a version manager put there.
from_apt /usr/bin/python3 python3

"$root/lint/bin/pip" --version >/dev/null 2>&1 || python3 -m venv --clear "$root/lint"
"$root/lint/bin/pip" install -q --disable-pip-version-check ruff==0.17.8 mypy==2.5.0

from_conda node24 nodejs 24
from_conda tools bubblewrap 0.11
from_npm claude @anthropic-ai/claude-code 2.1.358
from_npm codex @openai/codex 0.177.3
from_npm gemini @google/gemini-cli 0.72.0
from_npm copilot @github/copilot 1.0.102 --ignore-scripts
from_npm opencode opencode-ai 1.19.5 --ignore-scripts
from_npm qwen @qwen-code/qwen-code 0.24.4 --ignore-scripts
from_pypi dshpy015 deepseek-harness-runtime-bin 0.1.5rc1
