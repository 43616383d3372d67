"""Basler's camera emulator under the GenICam driver. Run as a script, it prints what it saw.

The pypylon wheel has no GenTL producer, so `Adapter` stands where harvesters would. pylon looks
for GigE cameras by broadcast, so run this only in a network namespace of its own.
"""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

os.environ["PYLON_CAMEMU"] = "1"
from pypylon import genicam, pylon

from focusrange.rig.cameras import device, open_camera, producers
from focusrange.rig.cameras.settings import GenicamSettings
from tests.rig.cameras.fake_genicam import Buffer

NAMES = {"Mono8": 8, "Mono12": 12, "Mono16": 16, "BayerRG8": 8, "BayerGB12": 12, "BGR8Packed": 8}


class Nodes:
    def __init__(self, node_map):
        self._map = node_map

    def has_node(self, name):
        try:
            return genicam.IsImplemented(self._map.GetNode(name))
        except genicam.GenericException:
            return False

    def __getattr__(self, name):
        return Node(self._map.GetNode(name))


class Node:
    def __init__(self, node):
        self.node = node

    value = property(lambda self: self.node.Value, lambda self, value: self.node.SetValue(value))
    symbolics = property(lambda self: self.node.Symbolics)

    def get_value(self, verify, ignore_cache):
        return self.node.Value

    def execute(self):
        self.node.Execute()


def kind_of_node(interface):
    check = {"__instancecheck__": lambda cls, node: isinstance(node.node, interface)}
    return type("Kind", (type,), check)(interface.__name__, (), {})


class Adapter:
    """A Harvester and its one acquirer."""

    Events = SimpleNamespace(INCOMPLETE_BUFFER=4)

    def __init__(self, pictures):
        facts = {"vendor": "Basler", "model": "Emulation", "serial_number": "0"}
        self.device_info_list = [SimpleNamespace(property_dict=facts)]
        wanted = pylon.DeviceInfo()
        wanted.SetDeviceClass("BaslerCamEmu")
        self._camera = camera = pylon.InstantCamera(
            pylon.TlFactory.GetInstance().CreateFirstDevice(wanted)
        )
        camera.Open()
        camera.TestImageSelector.Value, camera.ImageFileMode.Value = "Off", "On"
        camera.ImageFilename.Value = str(pictures)
        self.remote_device = SimpleNamespace(node_map=Nodes(camera.GetNodeMap()))
        self.start, self.stop, self.is_acquiring = (
            camera.StartGrabbing,
            camera.StopGrabbing,
            camera.IsGrabbing,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._camera.Close()

    def create(self, camera):
        return self

    def add_callback(self, event, callback):
        pass

    def queue_buffer(self, buffer):
        pass

    def try_fetch(self, *, timeout, is_raw):
        with self._camera.RetrieveResult(1, pylon.TimeoutHandling_Return) as result:
            if not (result.IsValid() and result.GrabSucceeded()):
                return None
            facts = {
                "pixel_format": result.PixelType,
                "width": result.Width,
                "height": result.Height,
            }
            return Buffer(raw_buffer=bytes(result.GetBuffer()), parent=self, **facts)


def main(folder):
    cv2.imwrite(str(folder / "a.png"), np.full((48, 64, 3), (40, 100, 200), np.uint8))
    producers.load_producer = lambda file: Adapter(folder)
    device.genapi = SimpleNamespace(
        is_available=lambda node: genicam.IsAvailable(node.node),
        is_writable=lambda node: genicam.IsWritable(node.node),
        **{name: kind_of_node(getattr(genicam, name)) for name in ("IInteger", "IEnumeration")},
        OutOfRangeException=genicam.OutOfRangeException,
        InvalidArgumentException=genicam.InvalidArgumentException,
    )
    seen = []
    for name in [*NAMES] * 4:
        log = []
        settings = GenicamSettings(
            producer="none.cti", pixel_format=name, region=(0, 0, 64, 48), exposure_ms=2
        )
        with closing(open_camera(settings, log.append)) as camera:
            for _ in range(2):
                camera.expose()
                frame = camera.read_out()
            colour = np.atleast_1d(frame[24, 32]) * 256.0 / 2**camera.bit_depth
            triggers = log.count("camera > TriggerSoftware")
            seen.append([name, camera.bit_depth, colour.tolist(), triggers])
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
