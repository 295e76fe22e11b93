"""The steps by which `framing.frame_grid` finds a grid."""
