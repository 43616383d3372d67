"""The scan on disk: a folder of frames, and a manifest that lists only whole ones.

A frame is on the disk before the manifest names it, and each file is replaced in one step, so a
scan opens whenever its capture was cut short.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
import tifffile

from focusrange.errors import FocusrangeError, InputError
from focusrange.io.safe_writing import locked, move, replacing
from focusrange.io.versioned import json_bytes, read_versioned
from focusrange.processing.allowances import Allowances
from focusrange.processing.result import Result
from focusrange.processing.stack import Stack
from focusrange.rig.drives import manual
from focusrange.rig.lens import Lens
from focusrange.rig.lighting import Lighting, describe
from focusrange.rig.plan import FEWEST_FRAMES

FORMAT_VERSION = 2
"""A scan that needs nothing of it is written as 1, which earlier releases open too."""
MANIFEST = "scan.json"


class FrameRecord(msgspec.Struct, kw_only=True):
    file: Annotated[str, msgspec.Meta(pattern=r"^frames/\w+\.tif$")]
    order: int
    """In time, from 0."""
    position_asked: float
    position: float
    exposure_ms: float | None
    gain_db: float | None
    time: datetime


class Manifest(msgspec.Struct, kw_only=True):
    format_version: int = 1
    finished: bool = False
    stopped_by: str | None = None
    sample: str = ""
    notes: str = ""
    operator: str = ""
    camera: str
    """Its identity."""
    bit_depth: int
    shape: tuple[int, int] | None = None
    region: tuple[int, int, int, int] | None = None
    """The part of the sensor: left, top, width and height."""
    unit: str
    referenced: bool
    """Whether position 0 was a known place."""
    zero_id: str | None = None
    """Which place: see `FocusDrive`."""
    mm_per_unit: float | None = None
    """The optic's travel, where the drive moves the whole of it."""
    near_first: bool | None = None
    """Whether higher positions focus farther, where the rig file says."""
    stage_mm: tuple[float, float] | None = None
    """What the XY stage read."""
    rig: dict[str, Any]
    """The rig file's settings, as plain data so that a scan outlives any change in them."""
    plan: list[float]
    """The positions to take, in order. An adaptive sweep adds to them after its coarse pass."""
    frames_to_add: int = 0
    """How many it has still to choose."""
    adaptive: bool = False
    """Whether frames may come out of order, as they also do by hand."""
    average: int = 1
    lightings: list[Lighting] = []
    """What is taken at each position. The first is in `frames/`, the second in `frames-2/` under
    the same names, and so on. Empty is one frame, as the rig stood."""
    extends: bool = False
    """Whether it adds frames at an end beyond which something comes into focus."""
    left_at: float | None = None
    """Where an unfinished scan has left the drive, if it could tell."""
    position_lost: bool = False
    """Whether the drive lost its count at some time, so that only its reference can be trusted."""
    warnings: list[str] = []
    frames: list[FrameRecord] = []
    """In order of position."""


@dataclass
class Scan:
    """It can stand wherever the path of its folder can."""

    folder: Path
    manifest: Manifest
    result: Result | None = None
    """Set by a capture that was asked to process."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def planned(self) -> int:
        return len(self.manifest.plan) + self.manifest.frames_to_add

    @property
    def lens(self) -> Lens:
        known = self.manifest.rig.get("lens", {})
        return msgspec.convert({name: known.get(name) for name in Lens.__struct_fields__}, Lens)

    @property
    def allowances(self) -> Allowances:
        return msgspec.convert(self.manifest.rig.get("allowances") or {}, Allowances)

    @property
    def notes(self) -> dict[str, str]:
        """What the head of a report says of the scan."""
        manifest = self.manifest
        began = min((frame.time for frame in manifest.frames), default=None)
        drive = manifest.rig.get("focus", {}).get("kind")
        devices = [manifest.camera, drive and f"{drive} focus", self.lens.objective]
        words = {
            "sample": manifest.sample,
            "notes": manifest.notes,
            "operator": manifest.operator,
            "rig": "; ".join(filter(None, devices)),
            "lighting": describe(manifest.lightings),
            "date": began.isoformat(timespec="seconds") if began else "",
        }
        return {name: text for name, text in words.items() if text}

    @property
    def sweeps(self) -> int:
        """How many frames it has at each position."""
        return max(len(self.manifest.lightings), 1)

    def stack(self) -> Stack:
        """Several lightings are combined into one."""
        if self.sweeps == 1:
            return self.sweep(0)
        from focusrange.processing.combining import combined

        patterns = [lighting.pattern for lighting in self.manifest.lightings]
        white = 2**self.manifest.bit_depth - 1
        return combined([*map(self.sweep, range(self.sweeps))], patterns, white)

    def sweep(self, lighting: int) -> Stack:
        """The frames under one of its lightings."""
        manifest, frames = self.manifest, list(self.manifest.frames)
        if len(frames) < FEWEST_FRAMES or manifest.shape is None:
            raise InputError(
                f"{self.folder} has too few frames: {len(frames)}, where {FEWEST_FRAMES} are "
                "needed. Resume its capture."
            )
        warnings = list(manifest.warnings)
        if not manifest.finished:
            warnings.append(f"The scan is unfinished, with {len(frames)} of {self.planned} frames.")
        positions = [frame.position for frame in frames]
        step = (positions[-1] - positions[0]) / (len(frames) - 1)
        by_hand = manifest.unit == manual.Drive.unit
        metric = bool(manifest.mm_per_unit and step)
        return Stack(
            source=str(self.folder),
            names=[frame.file for frame in frames],
            shape=manifest.shape,
            read=lambda index: self.read(frames[index], lighting),
            positions=None if by_hand else positions,
            step_mm=step * manifest.mm_per_unit if manifest.mm_per_unit and step else None,
            pixel_size_um=self.lens.pixel_size_um,
            warnings=warnings,
            planes=[(position - positions[0]) / step for position in positions] if metric else None,
            near_first=manifest.near_first,
            stage_mm=manifest.stage_mm,
        )

    def read(self, frame: FrameRecord, lighting: int = 0) -> np.ndarray:
        from focusrange.io.stacks import read_image

        # The manifest gives the frames their last names just before their files are renamed.
        unsorted = self.folder / _under(lighting, _unsorted_name(frame.order))
        path = unsorted if unsorted.exists() else self.folder / _under(lighting, frame.file)
        image = read_image(path)
        if image.shape[:2] != self.manifest.shape:
            raise InputError(f"{path} is not of this scan's size. Restore the original frame.")
        return image

    def state(self) -> str:
        """For the operator, when a capture has stopped early."""
        kept, planned = len(self.manifest.frames), self.planned
        return f"{kept}{f' of {planned}' * (planned > kept)} frames are kept in {self.folder}."

    def name_for(self, order: int) -> str:
        """An adaptive sweep cannot number its frames by position until it has them all."""
        return _unsorted_name(order) if self.manifest.adaptive else self._sorted_name(order)

    def add(self, frame: FrameRecord, *images: np.ndarray) -> None:
        """An image for each lighting."""
        if frame.order != len(self.manifest.frames):
            return  # an earlier frame could not be written, and a resumed scan goes on from there
        for lighting, image in enumerate(images):
            with self._writing(_under(lighting, frame.file)) as file:
                _write_tiff(file, image)
        self.manifest.shape = images[0].shape[:2]
        self.manifest.frames = sorted([*self.manifest.frames, frame], key=lambda f: f.position)
        self.save()

    def finish(self) -> None:
        """Number the frames of an adaptive sweep by position, and mark the scan as whole."""
        manifest = self.manifest
        if manifest.adaptive:
            for index, frame in enumerate(manifest.frames):
                frame.file = self._sorted_name(index)
            self.save()
            for frame, lighting in product(manifest.frames, range(self.sweeps)):
                unsorted = self.folder / _under(lighting, _unsorted_name(frame.order))
                if unsorted.exists():
                    move(unsorted, self.folder / _under(lighting, frame.file))
        for draft in [*self.folder.glob(".*.part"), *self.folder.glob("frames*/.*.part")]:
            draft.unlink()  # left by a capture that was killed
        manifest.finished, manifest.stopped_by, manifest.left_at = True, None, None
        self.save()

    def save(self) -> None:
        text = json_bytes(self.manifest, np.generic.item)
        with self._writing(MANIFEST) as file:
            file.write(text)

    def _sorted_name(self, index: int) -> str:
        return f"frames/frame_{index:0{3 if self.planned <= 1000 else 4}}.tif"

    @contextmanager
    def _writing(self, name: str) -> Iterator[BinaryIO]:
        try:
            with replacing(self.folder / name) as file:
                yield file
        except OSError as error:
            raise FocusrangeError(
                f"Cannot write to {self.folder}: {error.strerror}. Check its disk, and make room."
            ) from error


def _write_tiff(file: BinaryIO, image: np.ndarray) -> None:
    """The pixels go straight to the file: a copy in memory would hold up every other thread."""
    kind = "rgb" if image.ndim == 3 else "minisblack"
    room = tifffile.imwrite(
        file, shape=image.shape, dtype=image.dtype, photometric=kind, returnoffset=True
    )
    assert room
    file.seek(room[0])
    file.write(np.ascontiguousarray(image).data)


def _unsorted_name(order: int) -> str:
    return f"frames/taken_{order:03}.tif"


def _under(lighting: int, name: str) -> str:
    return name.replace("frames/", f"frames-{lighting + 1}/") if lighting else name


def is_scan(path: str | os.PathLike[str]) -> bool:
    return (Path(path) / MANIFEST).is_file()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep any other capture out of a folder, which need not exist yet."""
    with ExitStack() as held:
        try:
            held.enter_context(locked(folder))
        except OSError as error:
            raise InputError(f"Cannot create {folder}: {error.strerror}. Choose another.") from None
        yield


def require_vacant(folder: Path) -> None:
    if is_scan(folder) or (folder / "area.json").is_file():
        raise InputError(
            f"{folder} already holds a scan, which is never overwritten. "
            "Choose another folder, or resume it if it is unfinished."
        )
    if folder.is_file() or not all(path.match(".*.part") for path in folder.glob("*")):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another name.")


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """For a survey, which stores nothing. If it is cut short, resuming finds an empty folder and
    starts anew. If it is refused, it leaves none."""
    is_new = not folder.exists()
    _make_folder(folder)
    try:
        yield
    except InputError:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {folder}: {error.strerror}. Choose another.") from error


def create_scan(folder: Path, manifest: Manifest) -> Scan:
    require_vacant(folder)
    _make_folder(folder)
    if manifest.lightings or manifest.extends:
        manifest.format_version = FORMAT_VERSION
    scan = Scan(folder, manifest)
    scan.save()
    return scan


def open_scan(folder: str | os.PathLike[str]) -> Scan:
    folder = Path(folder)
    if not is_scan(folder):
        raise InputError(f"{folder} is not a scan: it has no {MANIFEST}. Check the path.")
    remedy = f"Restore it, or process {folder / 'frames'} alone."
    return Scan(folder, read_versioned(folder / MANIFEST, Manifest, "scan", FORMAT_VERSION, remedy))
