"""Neighbour search, behind one interface."""
