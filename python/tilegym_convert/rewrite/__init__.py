"""Writes the Triton file. Each module uses only those below it.

host.py      the file around the device functions
device.py    a kernel or helper
autotune.py  --autotune
launches.py  what a launch must know
"""
