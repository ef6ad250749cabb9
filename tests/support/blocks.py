"""Streams written straight from hotspan-experiment(5), for what no collector would write."""

import ctypes
import struct

MILLISECOND = 1_000_000
FIRST_STACK = 4

XXHASH = ctypes.CDLL("libxxhash.so.0")
XXHASH.XXH32.restype = ctypes.c_uint32
ZSTD = ctypes.CDLL("libzstd.so.1")


def checksum(data):
    return struct.pack("<I", XXHASH.XXH32(data, ctypes.c_size_t(len(data)), 0))


def compressed(data):
    out = ctypes.create_string_buffer(len(data) + len(data) // 100 + 100)
    length = ZSTD.ZSTD_compress(out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 1)
    return out.raw[:length]


def fields(*values):
    """Unsigned numbers and texts. A signed number that is not negative is stored doubled."""
    out = bytearray()
    for value in values:
        if isinstance(value, str):
            out += value.encode() + b"\0"
            continue
        while value >= 0x80:
            out.append(value & 0x7f | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def block(sections, samples, version=1, padded=True):
    """A whole stream in one block, no larger than the format asks unless `padded` is false."""
    payload = b"".join(fields(tag, len(data)) + data for tag, data in sections.items())
    stored = compressed(payload).ljust(len(payload) // 32 if padded else 0, b"\0")
    header = b"\xf0HSB" + struct.pack("<BBHIIIIQQQQ", version, 1, 3, len(stored), len(payload),
                                      0, 0, 0, (samples + 1) * MILLISECOND, 0, samples)
    header += checksum(stored)
    return header + checksum(header) + stored


def recursion(name, depth, sampled_depths, extra_sections=(), **options):
    """A stream in which a function calls itself, with a sample at each of `sampled_depths`."""
    count = len(sampled_depths)
    return block({
        0: fields(0, 0, "", MILLISECOND, 1, 0, "perf", "host", "./app"),
        1: fields(0, 0, 0, FIRST_STACK),
        2: fields(2, "app", "", 0, 0),
        4: fields(1), 5: fields(0), 6: fields(name),
        7: fields(0), 8: b"\0\2" + b"\3" * (depth - 3) + b"\7", 9: fields(FIRST_STACK),
        10: fields(2, 0, 0, 2, MILLISECOND),
        12: bytes(count), 13: bytes(count),
        14: fields(*(FIRST_STACK + sampled - 1 for sampled in sampled_depths)),
        **dict(extra_sections),
    }, count, **options)
