"""A library's own functions and methods, on traced values. A dialect names the module for it.

Each module has `attribute(x, name)`, which gives ABSENT for one that it does not know.
"""
