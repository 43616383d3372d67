"""Small networks, most of them run by OpenCV. The scripts in training/ define them and fit them."""

from importlib.resources import files
from typing import Literal

import cv2
import numpy as np

NetworkName = Literal["rings", "subject", "deblur"]


def run_network(name: NetworkName, planes: np.ndarray) -> np.ndarray:
    """From float32 (planes, rows, columns) to the network's own planes of the same size."""
    # It loads within a millisecond. One that was kept would keep its large buffers too.
    stored = np.frombuffer((files(__name__) / f"{name}.onnx").read_bytes(), np.uint8)
    network = cv2.dnn.readNetFromONNX(stored)
    network.setInput(np.ascontiguousarray(planes[None], np.float32))
    return network.forward()[0]
