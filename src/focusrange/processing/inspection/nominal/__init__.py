"""A part against its nominal shape: a mesh, or the scan of a good part.

Points are (n, 3) in mm: X right, Y up and height toward the camera. A place in a plane is the
complex number x + iy.

    shape       the nominal, and its heights on any grid, which `triangles` draws
    distances   from points to such heights
    search      where the part lies on the nominal, roughly and at any turn
    alignment   the best fit, and the fit on datums
    maps        each sample's distance, and the doubts that gaps raise
    largest     the largest distance and its ±
    deviation   all of these, in order
    memory      the last few, for an edit that changes none of them
"""
