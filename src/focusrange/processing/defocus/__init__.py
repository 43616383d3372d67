"""Blur from a single image (Tai and Brown, ICIP 2009): its map, and the uses of that map."""
