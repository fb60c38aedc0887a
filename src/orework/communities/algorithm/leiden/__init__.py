"""The Leiden algorithm (Traag, Waltman and van Eck, 2019), and the choice of its resolution."""
