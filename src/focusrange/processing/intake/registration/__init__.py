"""How the frames lie on one another, and how bright each is."""
