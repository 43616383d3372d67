"""Draws method.png from a sweep of the simulator."""

from pathlib import Path

import cv2
import numpy as np

import focusrange
from focusrange.processing.imaging.pictures import colour_map, encode, label_colours, stretch

with focusrange.open_rig("simulator") as rig:
    positions = np.linspace(0.8, 3.2, 16)
    frames = [rig.simulator.render(position) for position in positions]
result = focusrange.process(frames, distances=1000 / positions)
paper = focusrange.process(frames, distances=1000 / positions, method="paper")
stages = {stage.name: stretch(stage.image, frames[0].shape) for stage in result.stages}

panels = {
    "One frame": frames[result.reference_frame],
    "Range classes": colour_map(stages["Range classes"], 0, 15),
    "Merged segments": label_colours(stages["Merged segments"]),
    "Depth after 3-D MRS": colour_map(result.range_class, 0, 15),
    "Objects": label_colours(result.segments),
    "Confidence": colour_map(result.confidence, 0, 1, cv2.COLORMAP_VIRIDIS),
    "All in focus": result.all_in_focus,
    "Depth by the 1998 method": colour_map(paper.range_class, 0, 15),
}
tiles = []
for title, picture in panels.items():
    tile = cv2.resize(picture, (320, 240), interpolation=cv2.INTER_AREA)
    tile = cv2.copyMakeBorder(tile, 28, 4, 3, 3, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    tiles.append(cv2.putText(tile, title, (4, 20), 0, 0.55, (0, 0, 0), 1, cv2.LINE_AA))
sheet = np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])
Path(__file__).with_name("method.png").write_bytes(encode(sheet, ".png"))
