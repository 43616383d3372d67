"""The errors that users see. Each message names the cause and the remedy in a line or two."""


class FocusrangeError(Exception):
    """A failure that the product can explain."""


class InputError(FocusrangeError):
    """A file, an option or a request is wrong. Commands exit with status 2."""


class DeviceError(FocusrangeError):
    """A camera or a focus drive failed. Commands exit with status 1."""


class PositionLost(DeviceError):
    """A drive no longer knows where it is, whatever position it reports."""
