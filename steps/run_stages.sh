#!/usr/bin/env bash
# The stages of every recipe. A recipe's run.sh sources path.sh and ends here; --help lists the options.
# Usage: run_stages.sh RECIPE_DIR [OPTION]...
set -euo pipefail
recipe=${1:?usage: run_stages.sh RECIPE_DIR [OPTION]...}
shift

# Each file does its stage's work. One in the recipe's local/ comes before its namesake in steps/.
# Any other entry is a command, such as 'ls "$workdir/data"', which runs in the recipe's folder after the stage above it.
# shellcheck disable=SC2016  # $workdir is set when such a command runs
stages=(
  01_prepare_data.py   # the corpus, checked and dealt into folds  -> data/clean
  02_add_noise.py      # its copies in noise, or in a room         -> data/<condition>
  03_audio_features.py # MFCCs, log mel energies, Whisper's states -> feats/<kind>/<condition>
  04_lip_images.py     # mouth images from the video               -> feats/<kind>/clean
  05_train_hmms.py     # Gaussian and discrete HMMs                -> exp/<split>/<system>
  06_train_networks.py # networks, from those models' alignments   -> exp/<split>/<system>
  07_decode.py         # every word's score for every utterance    -> exp/<split>/<system>/decode_<condition>
  08_fuse.py           # several streams' scores as one            -> the same, for fusions
  09_reject.py         # confidences and thresholds                -> exp/<split>/<system>/reject_<method>
  10_report.py         # tables, figures and the page              -> results
  11_export.py         # the recogniser to deploy                  -> export
)

# One process plans all stages, so a rerun with nothing to do starts Python once.
# -P keeps files in the current directory from standing in for modules.
exec "${wordfuse_python:?source path.sh first}" -P -m wordfuse.recipe "$recipe" "${stages[@]}" -- "$@"
