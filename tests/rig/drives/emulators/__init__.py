"""Focus controllers imitated byte by byte on a pseudo-terminal, quirks included."""

from tests.rig.drives.emulators.gcode import Grbl, Marlin
from tests.rig.drives.emulators.lenses import Birger, Moonlite, Optotune
from tests.rig.drives.emulators.stages import Asi, Prior, Zaber

EMULATORS = {
    emulator.__name__.lower(): emulator
    for emulator in (Grbl, Marlin, Zaber, Optotune, Birger, Moonlite, Asi, Prior)
}
