"""Which file names are worth opening. What a file really is, its first bytes decide."""

PLAIN = (".tif", ".tiff", ".bmp", ".dib", ".pgm", ".ppm", ".pbm", ".pnm")
PACKED = (".png", ".gif", ".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".jpl", ".jpb", ".ljpg", ".webp")
WAVELET = (".wsq", ".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx")
IHEAD = (".pct", ".ihd")
TRANSACTIONS = (".an2", ".an2k", ".eft", ".ebts", ".nist", ".nst", ".lff", ".lffs", ".lfis", ".irr", ".srl")
CONTAINERS = (*TRANSACTIONS, ".fir")
IMAGE_SUFFIXES = frozenset(PLAIN + PACKED + WAVELET + IHEAD + CONTAINERS)

# Bare samples with no header. They are opened only when the user gives their layout.
RAW_SUFFIXES = frozenset((".raw", ".gray", ".grey", ".gry", ".bin", ".dat"))

# Rough cost of a megabyte of file, relative to uncompressed pixels; it only sizes shards.
DECODING_EFFORT = dict.fromkeys(PACKED, 4) | dict.fromkeys(WAVELET + CONTAINERS, 40)

GRID_SUFFIX = ".txt"  # SD27's orientation grids, which serve as masks
LABELME_SUFFIX = ".json"
MASK_SUFFIXES = frozenset((*PLAIN, *PACKED, *WAVELET, *TRANSACTIONS, GRID_SUFFIX, LABELME_SUFFIX))

# What to do about files that may hold prints and are not read, by suffix.
ADVICE: dict[str, str] = {
    ".pdf": "extract the scans first, as with `pdfimages -all`",
    ".xml": "if these are ANSI/NIST transactions, export them in the traditional encoding (.an2)",
    ".zip": "name the zip itself as the input, or unpack it",
    **dict.fromkeys((".heic", ".heif", ".avif"), "convert to PNG first, as with `heif-convert`"),
    **dict.fromkeys((".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar"), "unpack first"),
    **dict.fromkeys((".dng", ".nef", ".cr2", ".cr3", ".arw", ".psd", ".xcf", ".jxl"), "export as TIFF first"),
    **dict.fromkeys((".npy", ".npz", ".mat"), "save as PNG, or give the arrays to ridgeseg.segment"),
    **dict.fromkeys(sorted(RAW_SUFFIXES), "if these are sensor dumps, give --raw WIDTHxHEIGHT[xBITS]"),
}
