"""Small networks, run by OpenCV. The scripts in training/ define them and fit them."""

import threading
from importlib.resources import files
from typing import Literal

import cv2
import numpy as np

NetworkName = Literal["rings", "subject", "deblur", "audit"]

_loaded = threading.local()  # a network holds its own buffers, so threads cannot share one


def run_network(name: NetworkName, planes: np.ndarray) -> np.ndarray:
    """From float32 (planes, rows, columns) to the network's own planes of the same size."""
    if not hasattr(_loaded, name):
        stored = np.frombuffer((files(__name__) / f"{name}.onnx").read_bytes(), np.uint8)
        setattr(_loaded, name, cv2.dnn.readNetFromONNX(stored))
    network = getattr(_loaded, name)
    network.setInput(np.ascontiguousarray(planes[None], np.float32))
    return network.forward()[0]
