"""Focus controllers imitated byte by byte on a pseudo-terminal, quirks included."""

from devices.emulators.gcode import Grbl, Marlin
from devices.emulators.lenses import Birger, Moonlite, Optotune
from devices.emulators.stages import Asi, Prior, Zaber

EMULATORS = {
    emulator.__name__.lower(): emulator
    for emulator in (Grbl, Marlin, Zaber, Optotune, Birger, Moonlite, Asi, Prior)
}
