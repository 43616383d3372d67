"""The first stage: each pixel's class, its depth between the layers, and its confidence."""
