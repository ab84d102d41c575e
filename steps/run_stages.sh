#!/usr/bin/env bash
# Runs a recipe's stages. Every run.sh ends here, after sourcing path.sh; --help lists the stages and options.
# Usage: run_stages.sh RECIPE_DIR [OPTION]...
set -euo pipefail
[ $# -ge 1 ] || { echo "usage: run_stages.sh RECIPE_DIR [OPTION]..." >&2; exit 2; }
# One process plans all stages, so a rerun with nothing to do starts Python once.
# -P keeps files in the current directory from standing in for modules.
exec "${wordfuse_python:?source path.sh first}" -P -m wordfuse.experiment "$@"
