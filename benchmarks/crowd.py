"""Writes two 1080p clips that differ only in their faces: `none.mp4` and `200.mp4`."""

from pathlib import Path

import av
import cv2
import numpy as np
import typer
from skimage import data

SIZE, FPS, SECONDS = (1920, 1080), 25, 10
COLUMNS, ROWS, HEAD_PX, SWAY_PX = 20, 10, 88, 3


def main(folder: Path) -> None:
    backdrop = np.asarray(cv2.resize(data.coffee(), SIZE), np.uint8)  # type: ignore[no-untyped-call]
    head = cv2.resize(data.astronaut()[23:223, 126:326], (HEAD_PX, HEAD_PX))  # type: ignore[no-untyped-call]
    corners = np.mgrid[:COLUMNS, :ROWS].reshape(2, -1).T * SIZE // (COLUMNS, ROWS) + SWAY_PX
    phases = np.random.default_rng(0).uniform(0, 7, corners.shape)
    folder.mkdir(parents=True, exist_ok=True)
    for name, faces in {"none": 0, "200": len(corners)}.items():
        with av.open(folder / f"{name}.mp4", "w") as file:
            stream = file.add_stream("libx264", FPS, {"preset": "veryfast"})
            stream.width, stream.height = SIZE
            for frame in range(FPS * SECONDS):
                rgb = np.roll(backdrop, frame, axis=1)
                places = corners + (SWAY_PX * np.sin(phases + frame / 5)).astype(int)
                for x, y in places[:faces]:
                    rgb[y : y + HEAD_PX, x : x + HEAD_PX] = head
                file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            file.mux(stream.encode())


if __name__ == "__main__":
    typer.run(main)
