#!/usr/bin/env bash
# Sentences by unseen speakers in noise: spelled names, dates and numbers.
# The experiment is conf/experiment.yaml; --help lists the stages and options.
set -euo pipefail
recipe=$(dirname -- "$0")
# shellcheck source=path.sh
. "$recipe/../../path.sh"
exec bash "$WORDFUSE_ROOT/steps/run_stages.sh" "$recipe" "$@"
