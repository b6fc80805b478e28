"""Read the bulk of big files straight into columns.

A scanner never guesses. It gives what Python's own parsers would, to the bit, or it declines and
leaves the file to them. Every text is followed by PADDING zero bytes: no token goes on through a
zero, so kernels may load a whole vector at any position without checking for the end.
"""

PADDING = 64
DECLINED = -1
