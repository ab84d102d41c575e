#!/usr/bin/env bash
# Times wordfuse beside Kaldi and pomegranate; --help has the options.
# Kaldi's programs are those in KALDI_BIN, or else conda-forge's, which micromamba installs once.
set -euo pipefail
here=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd -P)
# shellcheck source=path.sh
. "$here/../path.sh"
if [ -z "${KALDI_BIN:-}" ] && [[ " $* " == *" --corpus"* ]]; then
  export KALDI_BIN=$here/work/kaldi/bin
  if [ ! -x "$KALDI_BIN/gmm-est" ]; then
    command -v micromamba >/dev/null || {
      echo "error: set KALDI_BIN to the folder of Kaldi's programs, or install micromamba to fetch them." >&2
      exit 1
    }
    micromamba create --quiet --yes --prefix "$here/work/kaldi" --channel conda-forge 'kaldi=*=cpu*'
  fi
fi
exec "$wordfuse_python" "$here/beside_kaldi.py" "$@"
