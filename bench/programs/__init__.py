"""Whole models as their libraries have them, with random weights, for `bench/whole_programs.py`."""
