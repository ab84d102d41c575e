#!/usr/bin/env bash
# Every check: ruff, mypy, the layering, shellcheck and pytest. Arguments go to pytest.
set -euo pipefail
CDPATH='' cd -P -- "$(dirname -- "$0")/.."
[ -n "${WORDFUSE_PYTHON:-}" ] || bash utils/make_venv.sh requirements-dev.txt
# shellcheck source=path.sh
. ./path.sh

unset PYTHONDONTWRITEBYTECODE  # the tests start hundreds of processes
set -x
ruff check .
ruff format --check .
mypy &  # beside the others, since it uses one core
lint-imports
shellcheck --external-sources path.sh .ci/run tests/*.sh benchmarks/*.sh steps/*.sh utils/*.sh egs/*/run.sh
pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
wait $!
