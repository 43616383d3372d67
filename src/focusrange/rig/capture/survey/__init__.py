"""One press: a coarse pass finds a part's top, its bottom and the exposures that it needs.

`meter` reads the texture and the brightness at one position, and `peaks` tells from those where
each block is sharp. `approach` steers the pass by that, `choices` makes a sweep of what it saw, and
`extension` adds the frames that the sweep then lacks. `tiles` does the same for an area.
"""
