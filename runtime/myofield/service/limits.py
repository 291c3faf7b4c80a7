"""How much a server takes on, and for how long. A study's limits are in `myofield.data.limits`."""

MOST_MESSAGE_BYTES = 2**30
"""Half of what protobuf can parse, and more than any one phase of a study."""
MOST_HELD_BYTES = 6 * 2**30
"""Of all calls together: one study of the most voxels, at two bytes each, with room to spare."""
WORKERS = 2
"""One reconstructs, on every core, while the other reads DICOM or packs a result."""
MOST_WAITING = 64
"""Calls. At a few seconds each, the last is still answered within a client's default deadline."""

LONGEST_SILENCE_S = 300.0
"""For one message to or from a client. It is `Client`'s default deadline for a whole call: gRPC
shows no progress within a message, so a slow link must be given that long."""
CROWDED_LAG_S = 10.0
"""How far a client may fall behind `SLOWEST_BYTES_PER_S` once its place is wanted. A part of
32 MiB takes 3 s at 100 Mbit/s."""
SLOWEST_BYTES_PER_S = 1e6
"""Below any hospital's network, but above a trickle that would hold a place for hours."""

PING_INTERVAL_MS = 10_000
"""How often a client pings a silent server. gRPC's other implementations allow no less."""
PING_TIMEOUT_MS = 10_000
"""Until the server is taken for frozen. gRPC's own threads answer, however busy Python is."""

QUIET_S = 30.0
"""With no image for this long, an exam that came by C-STORE is complete. A patient rests for 10 to
20 s between two breath-holds."""
MOST_MRD_MESSAGE_BYTES = 2**26
"""A 3D image of 256 voxels a side, in single precision."""
