# shellcheck shell=bash
# Source this (from bash or zsh) to put wordfuse, steps/ and utils/ on PATH.
# In a checkout it first makes .venv, unless WORDFUSE_PYTHON names a Python that has wordfuse already.

WORDFUSE_ROOT=$(CDPATH='' cd -P -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" >/dev/null && pwd -P)

if [ -z "${WORDFUSE_PYTHON:-}" ] && [ -f "$WORDFUSE_ROOT/pyproject.toml" ]; then
  bash "$WORDFUSE_ROOT/utils/make_venv.sh" requirements.txt || return
  wordfuse_python=$WORDFUSE_ROOT/.venv/bin/python
else
  wordfuse_python=$(command -v "${WORDFUSE_PYTHON:-python3}") || {
    echo "error: ${WORDFUSE_PYTHON:-python3} was not found. Set WORDFUSE_PYTHON to a Python that has wordfuse." >&2
    return 1
  }
fi

export PATH="${wordfuse_python%/*}:$WORDFUSE_ROOT/steps:$WORDFUSE_ROOT/utils:$PATH"
export PYTHONUTF8=1  # under a locale without UTF-8, Python could not name a file such as arrêt.wav
export WORDFUSE_ROOT wordfuse_python
