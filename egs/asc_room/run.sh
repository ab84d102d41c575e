#!/usr/bin/env bash
# Thirty Arabic commands in a room with four distant microphones.
# The experiment is conf/experiment.yaml; --help lists the stages and options.
set -euo pipefail
recipe=$(dirname -- "$0")
# shellcheck source=path.sh
. "$recipe/../../path.sh"
exec bash "$WORDFUSE_ROOT/steps/run_stages.sh" "$recipe" "$@"
