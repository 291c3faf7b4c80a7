"""How much a server takes on. The limits on one study are in `myofield.data.limits`."""

MOST_MESSAGE_BYTES = 2**30
MOST_HELD_BYTES = 6 * 2**30
"""Of all calls together: one study of the most voxels, at two bytes each, with room to spare."""
WORKERS = 2
"""One reconstructs, on every core, while the other reads DICOM or packs a result."""
MOST_WAITING = 64
