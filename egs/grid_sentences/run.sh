#!/usr/bin/env bash
# Whole sentences under a grammar, from sound and lips.
# The experiment is conf/experiment.yaml; --help lists the stages and options.
set -euo pipefail
recipe=$(dirname -- "$0")
# shellcheck source=path.sh
. "$recipe/../../path.sh"
exec bash "$WORDFUSE_ROOT/steps/run_stages.sh" "$recipe" "$@"
