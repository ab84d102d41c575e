"""The video files of a corpus that an importer converts or generates."""

from pathlib import Path

import av
import numpy as np

from wordfuse.arrays import Array


def write_video(path: Path, frames: Array, fps: int) -> None:
    """Grey frames without loss, as FFV1 in Matroska (`.mkv`). The same frames give the same bytes."""

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", format="matroska", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("ffv1", rate=fps)
        stream.height, stream.width = frames.shape[1:]
        stream.pix_fmt = "gray"
        stream.codec_context.thread_count = 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="gray")))
        container.mux(stream.encode())
