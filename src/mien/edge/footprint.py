"""How much flash and RAM an executable takes."""

import struct

from mien.edge.program import Program
from mien.edge.source import Source

_ALLOCATED, _WRITABLE, _NO_BITS = 2, 1, 8  # of ELF's sections: two flags and a type


def footprint(executable: bytes, source: Source, program: Program) -> tuple[int, int]:
    """Bytes of flash and of RAM: from an ELF file's sections, or else an estimate."""
    if not executable.startswith(b"\x7fELF"):
        ports = sum(each.buffer.bytes for each in program.inputs + program.outputs)
        return len(executable), source.arena_bytes + ports
    is_wide = executable[4] == 2
    header, section = ("<40xQ10xHH", "<4xIQ16xQ") if is_wide else ("<32xI10xHH", "<4xII8xI")
    table, entry, count = struct.unpack_from(header, executable)
    flash = ram = 0
    for index in range(count):
        kind, flags, size = struct.unpack_from(section, executable, table + index * entry)
        if flags & _ALLOCATED:
            flash += size * (kind != _NO_BITS)
            ram += size * bool(flags & _WRITABLE or kind == _NO_BITS)
    return flash, ram
