"""An open GenICam device: its nodes and its stream, with harvesters' hazards kept inside."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from pathlib import Path
from threading import RLock
from time import monotonic, sleep
from typing import Any, NamedTuple

import numpy as np

from focusrange.errors import DeviceError, InputError
from focusrange.rig.cameras import probe, producers
from focusrange.rig.cameras.pixels import RawFrame, byte_count, parse_format
from focusrange.rig.cameras.producers import GENICAM_ERRORS, explain, genapi, gentl
from focusrange.rig.protocols import Log

_FETCH_SLICE_S = 0.001  # never 0, which waits for ever
_SHORTEST_STREAM_S = 0.05  # one vendor's producer crashes if it is stopped at once


class Span(NamedTuple):
    """The values that a numeric node takes. A continuous node has no increment."""

    low: float
    high: float
    increment: float | None


class GenicamDevice:
    """No node or buffer leaves this class, because touching one after closing is a crash."""

    def __init__(self, producer: str | None, serial_number: str | None, log: Log) -> None:
        self._log, self._lock = log, RLock()
        self._acquirer: Any = None
        self._started_at = self._stopped_at = -inf
        with ExitStack() as cleanup:
            harvesters = self._load(producer, cleanup)
            harvester, camera = producers.choose_camera(harvesters, serial_number)
            self.identity = producers.describe(camera)
            try:
                with ThreadPoolExecutor(1) as elsewhere:  # on the main thread it takes over Ctrl-C
                    self._acquirer = elsewhere.submit(harvester.create, camera).result()
            except GENICAM_ERRORS as error:
                raise DeviceError(
                    f"Cannot open the camera {self.identity} ({explain(error)}). "
                    "Close any program that uses it, and check that its driver is installed."
                ) from error
            self._cleanup = cleanup.pop_all()
        self._incomplete = producers.Counter()
        self._acquirer.add_callback(self._acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        self._record(f"opened {self.identity}")

    def has(self, name: str) -> bool:
        with self._nodes() as nodes:
            return nodes.has_node(name) and genapi.is_available(getattr(nodes, name))

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if self.has(name)), None)

    def writable(self, name: str) -> bool:
        with self._nodes() as nodes:
            return self.has(name) and genapi.is_writable(getattr(nodes, name))

    def choices(self, name: str) -> tuple[str, ...]:
        with self._nodes() as nodes:
            return tuple(getattr(nodes, name).symbolics) if self.has(name) else ()

    def span(self, name: str) -> Span:
        with self._nodes() as nodes:
            node = getattr(nodes, name)
            if not isinstance(node, genapi.IInteger | genapi.IFloat):
                raise InputError(f"The camera's {name} is not a number. Check the rig file.")
            stepped = isinstance(node, genapi.IInteger) or node.has_inc()
            return Span(node.min, node.max, node.inc if stepped else None)

    def read(self, name: str) -> Any:
        with self._nodes() as nodes:
            value = getattr(nodes, name).get_value(False, True)  # from the device, not the cache
        self._record(f"< {name} = {value}")
        return value

    def write(self, name: str, value: Any) -> None:
        self._record(f"> {name} = {value}")
        with self._nodes() as nodes:
            if not self.writable(name):
                raise InputError(f"The camera cannot set {name}. Leave it out of the rig file.")
            node = getattr(nodes, name)
            if isinstance(node, genapi.IInteger):  # these refuse floats and NumPy's integers
                value = round(float(value))
            try:
                node.value = value
            except (genapi.OutOfRangeException, genapi.InvalidArgumentException) as error:
                offer = isinstance(node, genapi.IEnumeration) and ", ".join(node.symbolics)
                raise InputError(
                    f"The camera refuses {name} = {value}. "
                    + (f"It offers {offer}." if offer else f"{explain(error)}.")
                ) from error

    def execute(self, name: str) -> None:
        self._record(f"> {name}")
        with self._nodes() as nodes:
            getattr(nodes, name).execute()

    def start(self, frame_s: float) -> None:
        """A frame may be on its way for `frame_s` after a stop, and must miss the new stream."""
        sleep(max(0, self._stopped_at + frame_s - monotonic()))
        self._record("> start")
        with self._nodes():
            self._acquirer.start()
        self._started_at = monotonic()

    def stop(self) -> None:
        """End the stream, and with it every frame that waits in a buffer."""
        if self._acquirer and self._acquirer.is_acquiring():
            sleep(max(0, self._started_at + _SHORTEST_STREAM_S - monotonic()))
            self._record("> stop")
            with self._nodes():
                self._acquirer.stop()
            self._stopped_at = monotonic()

    def poll_frame(self) -> RawFrame | None:
        """The oldest whole frame that waits. Only a short wait, for it holds the GIL."""
        sleep(0)  # lets the focus thread have its turn at the lock
        with self._nodes():
            # Raw, because a buffer that harvesters fails to decode is never queued again.
            fetched = self._acquirer.try_fetch(timeout=_FETCH_SLICE_S, is_raw=True)
            buffers = fetched if isinstance(fetched, list) else [fetched]  # one for each stream
            try:
                return self._copy(buffers[0]) if buffers[0] else None
            finally:
                for buffer in filter(None, buffers):
                    buffer.parent.queue_buffer(buffer)

    @property
    def incomplete_frames(self) -> int:
        """How many frames have arrived with parts missing, and were dropped."""
        return self._incomplete.count

    def close(self) -> None:
        with suppress(DeviceError):
            self.stop()
        with self._lock:
            self._acquirer = None
            with suppress(*GENICAM_ERRORS):  # an unplugged camera fails halfway through
                self._cleanup.close()

    def _load(self, producer: str | None, cleanup: ExitStack) -> list[Any]:
        files = [Path(producer).expanduser()] if producer else producers.find_producers()
        harvesters, failure = [], DeviceError(producers.NO_PRODUCER)
        for file in files:
            try:
                probe.require_sound(file)
                harvesters.append(cleanup.enter_context(producers.load_producer(file)))
            except DeviceError as error:  # another maker's broken producer must not stop ours
                self._record(str(failure := error))
        if not harvesters:
            raise failure
        return harvesters

    def _copy(self, buffer: Any) -> RawFrame:
        nodes = self._acquirer.remote_device.node_map
        code = _fact(buffer, "pixel_format") or nodes.PixelFormat.get_int_value()
        name = producers.PIXEL_FORMATS.get(code, hex(code))
        if not (pixel_format := parse_format(name)):
            raise InputError(
                f"The camera sends {name}, which focusrange cannot decode. "
                "Set pixel_format in [camera] to a Mono, Bayer, RGB or BGR format."
            )
        width = _fact(buffer, "width") or nodes.Width.value
        height = _fact(buffer, "height") or nodes.Height.value
        padding, start = _fact(buffer, "padding_x"), _fact(buffer, "image_offset")
        end = start + byte_count(pixel_format, width, height, padding)
        data = np.frombuffer(buffer.raw_buffer, np.uint8)[start:end].copy()
        self._record(f"< frame {_fact(buffer, 'frame_id')}: {width} x {height} {name}")
        return RawFrame(data, pixel_format, width, height, padding)

    def _record(self, line: str) -> None:
        self._log(f"camera {line}")

    @contextmanager
    def _nodes(self) -> Iterator[Any]:
        with self._lock:  # a focus drive inside the camera comes from another thread
            if self._acquirer is None:
                raise DeviceError("The camera is closed. Open the rig again.")
            try:
                yield self._acquirer.remote_device.node_map
            except GENICAM_ERRORS as error:
                raise DeviceError(
                    f"The camera failed ({explain(error)}). "
                    "Check its power and cable, then start focusrange again."
                ) from error


def _fact(buffer: Any, name: str) -> int:
    """0 where the producer does not say."""
    try:
        return getattr(buffer, name)
    except gentl.GenericException:
        return 0
