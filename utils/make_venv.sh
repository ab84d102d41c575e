#!/usr/bin/env bash
# Makes the checkout's .venv and installs a requirements file into it, unless that is done already.
# Usage: make_venv.sh requirements.txt|requirements-dev.txt
set -euo pipefail
CDPATH='' cd -P -- "$(dirname -- "$0")/.."
requirements=${1:?usage: make_venv.sh REQUIREMENTS_FILE}

# A venv holds absolute paths, so one in a checkout that was moved is made again.
here=$(pwd -P)
wanted=$(cat requirements.txt "$requirements" pyproject.toml | cksum)
made_here() { [ -x .venv/bin/python ] && [ "$(cat .venv/made-in 2>/dev/null)" = "$here" ]; }
installed() { made_here && [ "$(cat ".venv/installed-$requirements" 2>/dev/null)" = "$wanted" ]; }
if installed; then exit 0; fi

# As requires-python in pyproject.toml.
suits() { "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null; }
python=
for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
  if suits "$candidate"; then
    python=$candidate
    break
  fi
done
if [ -z "$python" ]; then
  echo "error: wordfuse needs Python 3.11 to 3.14. Install one, or name yours with PYTHON=/path/to/python." >&2
  exit 1
fi

# Recipes that start together take turns. macOS has no flock(1).
exec 9>>.venv.lock
"$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
if installed; then exit 0; fi

echo "Installing $requirements into $here/.venv. This happens once, and takes a few minutes." >&2
if ! made_here || ! suits .venv/bin/python; then
  if [ -f .venv/made-in ]; then rm -rf .venv; fi
  "$python" -m venv .venv >&2 || {
    echo "error: $python cannot make a venv. On Debian and Ubuntu, install the package python3-venv." >&2
    exit 1
  }
  echo "$here" >.venv/made-in
fi
if ! .venv/bin/python -m pip install --requirement "$requirements" --editable . >.venv/install.log 2>&1; then
  tail -n 15 .venv/install.log >&2
  echo "error: the installation failed; $here/.venv/install.log has all of it. A rerun goes on from there." >&2
  exit 1
fi
echo "$wanted" >".venv/installed-$requirements"
cat requirements.txt requirements.txt pyproject.toml | cksum >.venv/installed-requirements.txt  # which both include
