"""The code between a plan's action calls: Python's meaning, on data alone, within bounds."""
