"""A module for each microscope format, imported only when a file needs it.

Each has `find_parts(path, opened)`, which lists the Z stacks that the file or folder holds. A file
that must stay open while frames are read is entered into the ExitStack `opened`.
"""
