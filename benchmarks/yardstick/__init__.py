"""Ray tracers that make focal stacks with exact truth, and scorers that run the command on them.

The yardstick shares no code with the product, so that a mistake in the product's simulator or
geometry cannot hide on both sides. An import contract holds it to that.

A scene is a folder:

    frames/          frame_000 is the nearest focus
    distances.txt    each frame's focus distance in mm, for a lens that refocuses
    options.txt      further options for `focusrange process`
    truth.npz        on the pixel grid of frame `frames // 2`. It is written last.

`truth.npz` always has `range_class`, which is NaN where unknown. It may have `depth` (mm),
`objects` (labels), `all_in_focus` (8 bits, BGR), `void` (a backdrop that is never sharp),
`features` (row, column, width and height of small ones) and `broadband` (relief at every scale).
"""
