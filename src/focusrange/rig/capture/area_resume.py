"""Whether an area that stopped early can go on from there."""

from focusrange.errors import InputError
from focusrange.rig.area import Area
from focusrange.rig.capture.resume import restore_exposure
from focusrange.rig.rig import Rig
from focusrange.rig.stages.stage import Stage


def prepare_to_resume_area(rig: Rig, stage: Stage, area: Area) -> None:
    """Restore the area's exposure. Raises InputError if new tiles would not fit the old ones."""
    manifest, camera = area.manifest, rig.camera

    def refuse(cause: str) -> InputError:
        return InputError(
            f"{area.folder} cannot be resumed: {cause}. Stitch it as it is, or start anew."
        )

    for name, was, now in [
        ("camera", manifest.camera, camera.identity),
        ("pixel size", manifest.pixel_size_um, rig.lens.pixel_size_um or manifest.pixel_size_um),
        ("stage's unit", manifest.unit, stage.unit),
    ]:
        if was != now:
            raise refuse(f"its {name} was {was}, and this rig's is {now}")
    drives: list[tuple[str, Stage | Rig, tuple[bool, str | None]]] = [
        ("stage", stage, manifest.stage_zero),
        ("focus drive", rig, manifest.focus_zero),
    ]
    for name, drive, zero in drives:
        if not (drive.referenced and zero == (True, drive.zero_id)):
            raise refuse(f"the {name} has lost the position that it counted from")
        drive.require_movable()
    restore_exposure(camera, manifest.exposure_ms, manifest.gain_db)
