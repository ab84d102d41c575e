#!/usr/bin/env python3
"""Stage 4: normalised mouth images of every utterance in a data dir's video.scp."""

import math
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.commandline import Parser
from wordfuse.corpus.archive import ArchiveWriter, read_features
from wordfuse.corpus.datadir import read_data_dir, read_label, read_scp, write_data_dir
from wordfuse.corpus.shards import shards
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError, some
from wordfuse.features.description import Description, read_description
from wordfuse.features.front_end import FrontEnd
from wordfuse.features.settings import IMAGE_SHAPE, STEADY_SHAPE, VISUAL
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.jobs.sources import module_file
from wordfuse.textfiles import read_keyed, write_keyed

VIDEOS_PER_JOB = 100


class LipImages(Task):
    """Of some of the utterances. A clip that shows no mouth gets no images; `missing` says why."""

    data: Path
    description: Description
    ids: Unstamped[Collection[str]]

    def run(self, out: Output) -> None:
        from wordfuse.media.video import read_video

        front_end, missing = FrontEnd(self.description), {}
        with ArchiveWriter(out.folder / "feats.ark") as archive:
            for utterance in read_data_dir(self.data):
                try:
                    if utterance.video and utterance.id in self.ids:
                        archive.write(utterance.id, front_end.of_video(read_video(utterance.video)))
                except InputError as error:
                    missing[utterance.id] = error
        write_keyed(out.folder / "feats.scp", {id_: out.published(place) for id_, place in archive.locations.items()})
        write_keyed(out.folder / "missing", missing)


class JoinLips(Task):
    data: Path
    description: Description
    parts: Unstamped[Sequence[Path]]

    def run(self, out: Output) -> None:
        utterances = read_data_dir(self.data)
        places = {id_: place for part in self.parts for id_, place in read_scp(part / "feats.scp").items()}
        causes = {id_: cause for part in self.parts for id_, cause in read_keyed(part / "missing").items()}
        missing = {u.id: causes.get(u.id, "it has no video") for u in utterances if u.id not in places}
        count = f"{len(missing):,} of {len(utterances):,} utterances"
        if len(causes) > len(places) or not places:
            cause = Counter((causes or missing).values()).most_common(1)[0][0]
            in_faces = self.description.lips and self.description.lips.framing == "face"
            hint = " If the videos show only the mouth, rerun with: --set lips.framing=mouth" if in_faces else ""
            raise InputError(f"{count} give no lip images, mostly because {cause}: {some(list(missing))}.{hint}")
        if missing:
            out.note(
                f"{count} have no lip images: {some([f'{id_} ({cause})' for id_, cause in missing.items()], 3)}. They "
                f"are errors for the lips, and fusion uses their audio alone. {out.final}/missing lists them."
            )
        joined = (Utterance(u.id, u.speaker, u.word, features=places.get(u.id)) for u in utterances)
        write_data_dir(out.folder, joined, out.published)
        write_keyed(out.folder / "missing", missing)
        self.description.save(out.folder)


class LipPictures(Task):
    """By which to check the images."""

    data: Path
    features: Path

    def run(self, out: Output) -> None:
        from wordfuse.features.lips import lip_steps
        from wordfuse.media.video import read_video
        from wordfuse.report.lip_figures import contact_sheet, lip_pipeline, sample_of
        from wordfuse.report.plotting import save_figure

        label, description = read_label(self.data), read_description(self.features)
        shown = sample_of([utterance for utterance in read_data_dir(self.features) if utterance.features])
        images = {utterance.id: read_features(utterance.features) for utterance in shown if utterance.features}
        save_figure(contact_sheet(images), out.folder / "contact_sheet.png", label)
        out.note(f"check the mouth images by eye in {out.final}/contact_sheet.png")
        clip = next(utterance.video for utterance in read_data_dir(self.data) if utterance.id == shown[0].id)
        if description.kind == "lips" and description.lips and clip:
            figure = lip_pipeline(lip_steps(read_video(clip), description.lips), shown[0].id)
            save_figure(figure, out.folder / "lip_pipeline.png", label)


class Stage(stages.LipImages):
    by_hand_folders = "DATA_DIR", "OUT_DIR"

    def wanted(self) -> Iterator[Job]:
        for stream in (stream for system in self.plan.methods for stream in system.streams):
            if stream.features.is_visual:
                yield self.pictures(self.plan.description(str(stream.features)))

    @stages.once
    def images(self, description: Description) -> Sequence[Job]:
        corpus, kind = self.corpus, description.kind
        bytes_a_second = self.experiment.lips.fps * math.prod(IMAGE_SHAPE if kind == "lips" else STEADY_SHAPE)
        parts = [
            Job(
                4,
                f"feats/{kind}/{name}",
                LipImages(corpus.job.folder, description, {utterance.id for utterance in shard}),
                [corpus.job],
                items=corpus.digest(shard, "video"),
                size=round(bytes_a_second * sum(utterance.duration or 0 for utterance in shard)),
                sources=(module_file(description.module),),
                passes_on="method",
            )
            for name, shard in shards(corpus.filmed, VIDEOS_PER_JOB).items()
        ]
        task = JoinLips(corpus.job.folder, description, [part.folder for part in parts])
        items = corpus.digest(corpus.utterances, "video", labels=True)
        return Job(4, f"feats/{kind}/clean", task, [corpus.job, *parts], items=items, passes_on="method"), *parts

    @stages.once
    def pictures(self, description: Description) -> Job:
        images = self.images(description)
        task = LipPictures(self.corpus.job.folder, images[0].folder)
        return Job(4, f"feats/{description.kind}/pictures", task, [self.corpus.job, *images], items=images[0].items)

    @staticmethod
    def add_options(parser: Parser) -> None:
        parser.add_argument("--kind", choices=VISUAL, default="lips", help="default: %(default)s")

    def by_hand(self, given: Namespace) -> Job:
        if not self.corpus.filmed:
            raise InputError(f"{given.data_dir} has no video.scp to make lip images from.")
        return self.images(self.plan.description(given.kind))[0]


if __name__ == "__main__":
    step.main(__file__)
