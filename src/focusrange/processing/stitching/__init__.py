"""One result from the results of overlapping tiles, taken on a stage or a rail."""
