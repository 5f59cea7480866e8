"""The O3 CPU of the user's own gem5, with our plug-in."""
