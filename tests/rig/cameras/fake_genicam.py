"""A GenICam camera for the faults that no producer shows: a real node map over a fake stream."""

import time
from collections import deque
from types import SimpleNamespace

import numpy as np
from genicam import genapi, gentl

MONO8 = 0x01080001
SWITCH = ("Continuous", "Off")
STANDARD_NODES = {
    # A tuple is a choice, a list is a number's value, low, high and step, and None is a command.
    "Width": [64, 8, 64, 8],
    "Height": [48, 8, 48, 8],
    "OffsetX": [16, 0, 56, 8],
    "OffsetY": [16, 0, 40, 8],
    "ExposureTime": [5000.0, 20.0, 1e6],
    "Gain": [3.0, 0.0, 24.0],
    "BalanceRatio": [1.0, 0.1, 8.0],
    "BalanceRatioSelector": ("Red", "Blue"),
    "ExposureAuto": SWITCH,
    "GainAuto": SWITCH,
    "BalanceWhiteAuto": SWITCH,
    "AcquisitionMode": ("SingleFrame", "Continuous"),
    "TriggerSelector": ("AcquisitionStart", "FrameStart"),
    "TriggerMode": ("On", "Off"),
    "TriggerSource": ("Line1", "Software"),
    "TriggerSoftware": None,
}
_HEADER = (
    '<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="Fake" '
    'VendorName="Test" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
    'SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" '
    'ProductGuid="{0}" VersionGuid="{0}"><Category Name="Root"/>'
).format("11111111-2222-3333-4444-555555555555")


def _node_xml(name, spec):
    if spec is None:
        return (
            f'<Command Name="{name}"><pValue>{name}Flag</pValue><CommandValue>1</CommandValue>'
            f"</Command>{_node_xml(f'{name}Flag', [0, 0, 1, 1])}"
        )
    if isinstance(spec, tuple):
        entry = '<EnumEntry Name="{1}"><Value>{0}</Value></EnumEntry>'
        entries = "".join(entry.format(*pair) for pair in enumerate(spec))
        return f'<Enumeration Name="{name}">{entries}<Value>0</Value></Enumeration>'
    kind = "Float" if isinstance(spec[0], float) else "Integer"
    tags = zip(("Value", "Min", "Max", "Inc"), spec, strict=False)
    return f'<{kind} Name="{name}">{"".join(f"<{t}>{v}</{t}>" for t, v in tags)}</{kind}>'


class Buffer(SimpleNamespace):
    def __getattr__(self, name):
        raise gentl.NotAvailableException(name)


class FakeCamera:
    """Stands in for a Harvester and its one acquirer. Every pixel of a frame is `scene`."""

    Events = SimpleNamespace(INCOMPLETE_BUFFER=4)

    def __init__(self, without=(), **nodes):
        specs = {key: spec for key, spec in (STANDARD_NODES | nodes).items() if key not in without}
        xml = "".join(_node_xml(*pair) for pair in specs.items())
        self.nodes = genapi.NodeMap()
        self.nodes.load_xml_from_string(f"{_HEADER}{xml}</RegisterDescription>")
        facts = {"vendor": "Test", "model": "Fake", "serial_number": "7"}
        self.device_info_list = [SimpleNamespace(property_dict=facts)]
        self.scene = self.incomplete = self.borrowed = 0
        self.pixel_format = MONO8
        self.streaming = self.unplugged = self.stalled = self.released = self.held = False
        self.second_stream = False
        self.waiting = deque(maxlen=3)
        self.firmware = lambda: None
        """Runs before each access by the driver."""
        self._triggers = {"AcquisitionStart": "On", "FrameStart": "On"}
        self._selected = "AcquisitionStart"
        self.balance = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released = True
        self._check_cable()

    def create(self, camera):
        if self.held:
            raise gentl.AccessDeniedException("Requested operation is not allowed")
        return self

    def add_callback(self, event, callback):
        self._on_incomplete = callback

    @property
    def remote_device(self):
        assert not self.released, "a real node map would crash the process"
        self._check_cable()
        self._follow_selectors()
        self.firmware()
        if self.fired("TriggerSoftware") and self.trigger_modes["FrameStart"] == "On":
            self.capture()
        return SimpleNamespace(node_map=self.nodes)

    @property
    def trigger_modes(self):
        self._follow_selectors()
        return self._triggers if self.nodes.has_node("TriggerMode") else {}

    def fired(self, command):
        if not self.nodes.has_node(command):
            return False
        flag = getattr(self.nodes, f"{command}Flag")
        fired, flag.value = flag.value, 0
        return fired

    def capture(self):
        if (
            self.streaming
            and not self.stalled
            and self.trigger_modes.get("AcquisitionStart") != "On"
        ):
            size = self.nodes.Width.value * self.nodes.Height.value * 2
            pixels = bytearray(np.full(size, self.scene, np.uint8))
            self.waiting.append(
                Buffer(raw_buffer=pixels, pixel_format=self.pixel_format, parent=self)
            )

    def start(self):
        self.streaming = True

    def stop(self):
        self.streaming = False
        self.waiting.clear()

    def is_acquiring(self):
        return self.streaming

    def try_fetch(self, *, timeout, is_raw):
        assert timeout > 0, "a real fetch would wait for ever"
        buffer = self.waiting.popleft() if self.waiting else None
        if self.trigger_modes.get("FrameStart") != "On":
            self.capture()  # it runs free, so a frame of the present scene now waits
        if buffer and self.incomplete:
            self.incomplete, buffer = self.incomplete - 1, None
            self._on_incomplete.emit(context=self)
        if buffer is None:
            time.sleep(timeout)
        self.borrowed += buffer is not None
        return [buffer, None] if self.second_stream else buffer

    def queue_buffer(self, buffer):
        self.borrowed -= 1
        buffer.raw_buffer[:] = bytes(len(buffer.raw_buffer))

    def _check_cable(self):
        if self.unplugged:
            raise gentl.IoException("Communication error")

    def _follow_selectors(self):
        nodes = self.nodes
        if nodes.has_node("TriggerMode"):
            self._triggers[self._selected] = nodes.TriggerMode.value
            self._selected = nodes.TriggerSelector.value
            nodes.TriggerMode.value = self._triggers[self._selected]
        self.balance[nodes.BalanceRatioSelector.value] = nodes.BalanceRatio.value
