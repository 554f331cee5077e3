import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ridgeseg.errors import BadImage
from ridgeseg.images import wsq, wsq_coefficients, wsq_wavelets
from ridgeseg.images.formats import open_records
from support import cli, read

HEADERS_ONLY = """
import sys
from ridgeseg.images.formats import open_records
assert open_records(sys.stdin.buffer.read())[0].size == (40, 33)
assert "numba" not in sys.modules
"""


def decoded(data):
    return open_records(data)[0].read().grey


def noise_file(size, rng, taps=(9, 7)):
    """A sound file of random filters and coefficients, in which each symbol's code is one byte."""
    halves = rng.integers(0, 999, sum((length + 1) // 2 for length in taps))
    transform = bytes(taps) + b"".join(struct.pack(">?BI", tap % 2, 3, tap) for tap in halves)
    symbols = bytes(range(1, 255))
    coded_area = size[0] * size[1] - (size[0] // 2) * (size[1] // 2)  # the finest quarter is never coded
    escapes = [(101, 200), (102, 99), (103, 1, 44), (104, 1, 7), (105, 120), (106, 1, 2), (9,)]
    coded = b"".join(bytes([symbol - 1, *number]) for symbol, *number in escapes)
    coded += rng.integers(170, 190, coded_area - 4 - 120 - 258 - 9, np.uint8).tobytes()
    segments = [
        (wsq.TRANSFORM, transform, b""),
        (wsq.QUANTISATION, struct.pack(">BH", 2, 44) + struct.pack(">BHBH", 3, 1234, 3, 1480) * 64, b""),
        (wsq.FRAME, struct.pack(">BBHHBHBH3x", 0, 255, *size, 2, 12750, 4, 9876), b""),
        (wsq.HUFFMAN, bytes([0, *[0] * 7, len(symbols), *[0] * 8]) + symbols, b""),
        (wsq.BLOCK, b"\0", coded),
    ]
    return b"".join([wsq.START, *(wsq.Segment(*segment).whole() for segment in segments), wsq.END])


def outcome(data):
    try:
        return decoded(data).tobytes()
    except BadImage as error:
        return str(error)


def read_damaged_files():
    """Run where numba checks every index."""
    rng, files = np.random.default_rng(0), []
    for longest in range(1, 33):
        size = tuple(rng.integers(32, 41, 2).tolist())
        sound = noise_file(size, rng, (longest, 2 - longest % 2)[:: rng.choice([1, -1])])
        assert decoded(sound).shape == size
        for at in rng.integers(3, len(sound), 30):
            files.append(sound[:at] + rng.bytes(rng.choice([0, 1, 1, 1, 2])) + sound[at + 1 :])
    forwards = [outcome(file) for file in files]
    assert forwards == [outcome(file) for file in reversed(files)][::-1]
    refusals = [found for found in forwards if isinstance(found, str)]
    assert 100 < len(refusals) < len(files) - 100
    assert not any("index" in refusal for refusal in refusals)


def test_damaged_files_stay_in_bounds_and_give_the_same_result_in_any_order(tmp_path):
    paths = [str(Path(__file__).parent), *sys.path]
    settings = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(paths),
    }
    command = [sys.executable, "-c", "import test_wsq; test_wsq.read_damaged_files()"]
    subprocess.run(command, env=os.environ | settings, check=True)


def test_references_decode_bit_exactly(data):
    references = sorted((data / "formats/wsq-decoded").glob("*/*.webp"))
    assert len(references) == 16
    for reference in references:
        file = (data / "formats/wsq" / reference.parent.name / f"{reference.stem}.wsq").read_bytes()
        np.testing.assert_array_equal(decoded(file), read(reference)[..., 0])
        with pytest.raises(BadImage):
            decoded(file[: len(file) // 2])
    assert open_records((data / "formats/wsq/with-ppi-comment.wsq").read_bytes())[0].dpi == 500


def test_any_size_decodes_as_nist_does(sample):
    nist = pytest.importorskip("_wsq")
    for height, width in np.random.default_rng(0).integers(130, 260, (30, 2)):
        file = nist.compress(sample[0][:height, :width].tobytes(), height, width, 12)
        assert decoded(file).tobytes() == nist.decompress(file)[0]


@pytest.mark.parametrize("taps", [(9, 7), (6, 10), (10, 10), (9, 11)])
def test_any_filters_and_symbols_decode_as_nist_does(taps):
    nist, rng = pytest.importorskip("_wsq"), np.random.default_rng(1)
    for size in rng.integers(200, 260, (5, 2)).tolist():
        file = noise_file(size, rng, taps)
        assert decoded(file).tobytes() == nist.decompress(file)[0]


def test_too_few_or_too_many_coefficients_are_refused():
    sound = noise_file((40, 33), np.random.default_rng(0))
    for file in (sound[:-3] + wsq.END, sound[:-2] + bytes([190]) * 500 + wsq.END):
        with pytest.raises(BadImage, match="coefficients where its size needs 1,000"):
            decoded(file)


def test_a_sliver_is_refused():
    with pytest.raises(BadImage, match="under 32 pixels"):
        decoded(noise_file((31, 400), np.random.default_rng(0)))


def test_reading_a_header_does_not_load_numba():
    file = noise_file((40, 33), np.random.default_rng(0))
    subprocess.run([sys.executable, "-c", HEADERS_ONLY], input=file, check=True)


def test_loading_the_decoder_compiles_all_that_a_file_needs():
    (record,) = open_records(noise_file((40, 33), np.random.default_rng(0)))
    record.load_decoder()
    record.read()
    kernels = wsq_coefficients._read_block, wsq_wavelets._join, wsq_wavelets.to_grey
    assert [len(kernel.signatures) for kernel in kernels] == [1, 1, 1]


def test_compiling_the_decoder_does_not_count_against_an_image(tmp_path):
    (tmp_path / "a.wsq").write_bytes(noise_file((40, 33), np.random.default_rng(0)))
    command = "segment", tmp_path / "a.wsq", "--out", tmp_path / "run", "--method", "linear", "--dpi", 500
    assert "1 ok" in cli(*command, "--timeout", 1, env={"NUMBA_CACHE_DIR": str(tmp_path / "empty")})
