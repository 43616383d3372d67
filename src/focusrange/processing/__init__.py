"""Arrays in, arrays out. Nothing here knows a device.

Axes are frame, row, column, channel. Colour is in RGB order, and a grey image has two axes.
"""
