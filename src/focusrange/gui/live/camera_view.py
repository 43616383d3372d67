"""The camera's live picture, or what to do to get one."""

from focusrange.gui.live.preview import Preview
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.picture import Legend, Ruler
from focusrange.gui.widgets.picture_view import PictureView


class CameraView(PictureView):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        station.previewed.connect(self._show)
        station.changed.connect(self._refresh)

    def _show(self, preview: Preview) -> None:
        if (readings := self._station.readings) and readings.pixel_size_um:
            preview.picture.legend = Legend(ruler=Ruler(readings.pixel_size_um / 1000))
        self.viewport.cover(preview.picture.shape)
        self.display(preview.picture)

    def _refresh(self) -> None:
        station = self._station
        if station.connected:
            return
        if station.busy:
            self.placeholder = "Connecting…"
        elif station.settings:
            self.placeholder = "Press Connect to see the camera's picture."
        else:
            self.placeholder = "Edit this rig file, or choose another rig."
        self.display(None)
