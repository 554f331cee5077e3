"""Which file names are worth opening. What a file really is, its first bytes decide."""

PLAIN = (".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm")
PACKED = (".png", ".jpg", ".jpeg", ".jpe", ".jpl", ".jpb", ".webp")
WAVELET = (".wsq", ".jp2", ".j2k", ".j2c", ".jpx")
CONTAINERS = (".an2", ".an2k", ".eft", ".ebts", ".nist", ".nst", ".lff", ".lffs", ".lfis", ".fir")
IMAGE_SUFFIXES = frozenset(PLAIN + PACKED + WAVELET + CONTAINERS)

# Rough cost of a megabyte of file, relative to uncompressed pixels; it only sizes shards.
DECODING_EFFORT = dict.fromkeys(PACKED, 4) | dict.fromkeys(WAVELET + CONTAINERS, 40)

GRID_SUFFIX = ".txt"  # SD27's orientation grids, which serve as masks
MASK_SUFFIXES = frozenset((*PLAIN, *PACKED, *WAVELET, GRID_SUFFIX))
