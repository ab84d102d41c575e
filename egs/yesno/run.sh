#!/usr/bin/env bash
# Kaldi's first recipe: strings of yes and no, by one speaker.
# The experiment is conf/experiment.yaml; --help lists the stages and options.
set -euo pipefail
recipe=$(dirname -- "$0")
# shellcheck source=path.sh
. "$recipe/../../path.sh"
exec bash "$WORDFUSE_ROOT/steps/run_stages.sh" "$recipe" "$@"
