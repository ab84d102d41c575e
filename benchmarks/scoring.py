#!/usr/bin/env python3
"""CPU time from samples to every word's score, on one core, for models of the same audio side by side."""

import time
from pathlib import Path

from wordfuse.commandline import Parser, run_command, use_one_thread
from wordfuse.corpus.datadir import read_data_dir

CLIPS, BATCH = 480, 16


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("data", metavar="DATA_DIR", type=Path)
    parser.add_argument("models", metavar="MODEL_DIR", type=Path, nargs="+", help="the first is the ratios' base")
    given = parser.parse_args()
    use_one_thread()
    from wordfuse.media.audio import read_speech  # after the thread limits are set
    from wordfuse.models.model import Model

    print("model\tms per second of audio\ttimes real time\ttime over the first's")
    costs = []
    for folder in given.models:
        model = Model.load(folder)
        rate, extract = model.features.rate, model.features.extractor()
        assert rate, f"{folder} is not a model of audio"
        clips = [read_speech(u.audio, rate) for u in read_data_dir(given.data)[:CLIPS] if u.audio]
        model.score(extract(clips[:1])[0])  # loading is not counted
        started = time.process_time()
        for first in range(0, len(clips), BATCH):
            for features in extract(clips[first : first + BATCH]):
                model.score(features)
        costs.append((time.process_time() - started) / (sum(map(len, clips)) / rate))
        print(f"{folder.name}\t{1000 * costs[-1]:.2f}\t{1 / costs[-1]:.0f}\t{costs[-1] / costs[0]:.2f}")


if __name__ == "__main__":
    run_command(main)
