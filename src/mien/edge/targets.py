"""The machines that mien compiles for."""

import re
from dataclasses import dataclass

from mien.errors import CompileError


@dataclass(frozen=True)
class Vectors:
    """What a core has to hold a tile in."""

    lanes: int  # floats in a register
    registers: int
    integer_registers: int


AVX512, AVX, SSE = Vectors(16, 32, 32), Vectors(8, 16, 16), Vectors(4, 15, 15)
NEON, NEON32 = Vectors(4, 32, 32), Vectors(4, 12, 12)  # Without FMA, products need room.
# Scalar tiles are smaller than the registers allow, as larger ones only add code.
SCALAR, SMALL_SCALAR = Vectors(1, 21, 16), Vectors(1, 16, 10)

BY_MACRO = {  # The first that a compiler defines tells what it is compiling for.
    "__AVX512F__": AVX512,
    "__AVX__": AVX,
    "__SSE2__": SSE,
    "__aarch64__": NEON,
    "__ARM_NEON": NEON32,
}


@dataclass(frozen=True)
class Target:
    name: str
    spellings: str  # a pattern for the triples by which other tools know it
    triple: str  # Zig's
    cpu: str
    vectors: Vectors

    @property
    def is_bare(self) -> bool:
        return "freestanding" in self.triple


_LINUX = r"(-(unknown|pc|none))?(-linux(-(gnu|musl|none)(eabihf)?)?)?"
_BARE = r"(-(none|unknown|freestanding))+-eabi"
TARGETS = (
    Target("x86_64-linux", rf"(x86[-_]64|amd64){_LINUX}", "x86_64-linux-none", "x86_64_v3", AVX),
    Target("aarch64-linux", rf"(aarch64|arm64){_LINUX}", "aarch64-linux-none", "generic", NEON),
    Target(
        "armv7-linux", rf"arm(v7[al]?|hf)?{_LINUX}", "arm-linux-eabihf", "cortex_a9+neon", NEON32
    ),
    Target(
        "riscv64-linux", rf"riscv64(gc)?{_LINUX}", "riscv64-linux-none", "baseline_rv64", SCALAR
    ),
    Target(
        "cortex-m3", rf"thumb(v7e?m)?{_BARE}", "thumb-freestanding-eabi", "cortex_m3", SMALL_SCALAR
    ),
    Target(
        "cortex-m4",
        rf"cortex[-_]m(4f?|7)?|thumb(v7em)?{_BARE}hf",
        "thumb-freestanding-eabihf",
        "cortex_m4+vfp4d16sp",
        SMALL_SCALAR,
    ),
)
NATIVE = "native"


def find_target(name: str) -> Target | None:
    spelt = (each for each in TARGETS if name == each.name or re.fullmatch(each.spellings, name))
    return next(spelt, None)


def target_named(name: str) -> Target | None:
    """None stands for this machine."""
    if (target := find_target(name)) or name == NATIVE:
        return target
    names = ", ".join([NATIVE, *(each.name for each in TARGETS)])
    raise CompileError(f"there is no target {name!r}; choose from {names}")
