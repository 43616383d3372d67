"""From frames to layers: the first pass, registration, and the estimates of noise and blur."""
