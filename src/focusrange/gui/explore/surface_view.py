"""The 3-D view, which alone needs OpenGL."""

from functools import cache
from typing import Any

import numpy as np
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QOpenGLContext, QVector3D
from PyQt5.QtWidgets import QFrame

from focusrange.gui.explore.surface import Surface
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import label, row

FIELD_DEGREES = 30
NO_OPENGL = (
    "The 3-D view needs OpenGL 2.1, which this display does not offer.\n"
    "Everything else works. Export writes a point cloud and a mesh for other programs."
)


class SurfaceView(QFrame):
    """OpenGL is first touched when there is a surface to show."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "canvas")
        self.notice = label(NO_OPENGL, "muted", wrap=True)
        self.notice.setAlignment(Qt.AlignCenter)
        self.notice.setMargin(24)
        self.setLayout(row(self.notice))
        self.scene: Any = None
        self._vertices = np.zeros((0, 3))

    def display(self, surface: Surface) -> None:
        if self.scene is None and not (_has_opengl() and self._make_scene()):
            return
        same_shape = np.array_equal(self._vertices, surface.vertices)
        self._vertices = surface.vertices
        if not same_shape:
            self.fit()
        self._mesh.setVisible(len(surface.faces) > 0)
        self._mesh.setMeshData(
            vertexes=surface.vertices, faces=surface.faces, vertexColors=surface.colours
        )

    def fit(self) -> None:
        """From a little above and to the left, as near as shows it all."""
        if self.scene is None or not len(self._vertices):
            return
        self.scene.setCameraParams(
            center=QVector3D(), fov=FIELD_DEGREES, elevation=14, azimuth=-112
        )
        turn = np.reshape(self.scene.viewMatrix().data(), (4, 4))[:3, :3]
        seen = self._vertices[::17] @ turn
        slopes = np.tan(np.radians(FIELD_DEGREES / 2)) * np.array([1, self.height() / self.width()])
        low = np.quantile(seen[:, :2] - slopes * seen[:, 2:], 0.002, axis=0)
        high = np.quantile(seen[:, :2] + slopes * seen[:, 2:], 0.998, axis=0)
        centre, distance = turn[:, :2] @ (low + high) / 2, max((high - low) / (2 * slopes))
        self.scene.setCameraPosition(QVector3D(*centre.tolist()), 1.06 * float(distance))

    def _make_scene(self) -> bool:
        if (opengl := load_opengl()) is None:
            return False
        self.scene, self._mesh = opengl.GLViewWidget(), opengl.GLMeshItem(computeNormals=False)
        self.scene.setBackgroundColor(theme.CANVAS)
        self.scene.addItem(self._mesh)
        self.notice.hide()
        self.layout().addWidget(self.scene)
        return True


@cache
def load_opengl() -> Any:
    """pyqtgraph's 3-D module, or None. It is slow to import, so a worker calls this first."""
    try:
        from pyqtgraph import opengl
    except (ImportError, AttributeError, OSError):  # PyOpenGL raises each without its library
        return None
    return opengl


def _has_opengl() -> bool:
    context = QOpenGLContext()
    return bool(context.create()) and context.format().version() >= (2, 1)
