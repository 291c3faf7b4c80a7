"""Space and time: planes, grids, ED-space and the cardiac cycle."""
