"""The guided calibration, as a wizard."""
