"""An operator's edits to a result: corrections to its segments, and retouching."""
