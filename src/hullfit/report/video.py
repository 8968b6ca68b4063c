"""The report on a video's key frames, with their pictures and contact sheet."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.image import imsave

from hullfit.io.video import Video, timestamp
from hullfit.plots.video import plot_contact_sheet, plot_timeline
from hullfit.report.page import data_uri, write_page


def _jpeg(picture: np.ndarray, quality: int) -> bytes:
    imsave(buffer := io.BytesIO(), picture, format="jpeg", pil_kwargs={"quality": quality})
    return buffer.getvalue()


def _halved(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    if max(height, width) < 400 or not min(height, width):
        return picture
    blocks = picture[: 2 * height, : 2 * width].reshape(height, 2, width, 2, 3)
    return (blocks.sum(axis=1, dtype=np.uint16).sum(axis=2) // 4).astype(np.uint8)


def write_video_report(
    folder: Path,
    options: Mapping[str, Any],
    video: Video,
    rows: np.ndarray,
    weights: np.ndarray,
    pictures: Sequence[np.ndarray],
) -> list[str]:
    """Write report.html, contact_sheet.jpg and each key frame, and return the frames' paths."""
    images = [f"frames/frame_{number:06}.jpg" for number in video.frames[rows]]
    (folder / "frames").mkdir()
    for image, picture in zip(images, pictures, strict=True):
        (folder / image).write_bytes(_jpeg(picture, 92))
    small, stamps = list(map(_halved, pictures)), list(map(timestamp, video.times[rows]))
    sheet = plot_contact_sheet(small, [f"{i}   {stamp}" for i, stamp in enumerate(stamps, 1)])
    sheet.savefig(buffer := io.BytesIO(), format="jpeg", dpi=160, pil_kwargs={"quality": 90})

    (folder / "contact_sheet.jpg").write_bytes(buffer.getvalue())
    write_page(
        folder / "report.html",
        "video.html",
        options=options,
        video=video,
        length=timestamp(video.times[-1] + 1 / video.facts["frame_rate"])[:-2],
        frames=video.frames[rows],
        stamps=stamps,
        shares=weights.mean(axis=0),
        pictures=[data_uri(_jpeg(picture, 80), "jpeg") for picture in small],
        timeline=plot_timeline(video.times, weights, marks=video.times[rows]),
    )
    return images
