"""Placing buffers in one block of memory, which they share when their lifetimes do not meet."""

from collections.abc import Sequence
from dataclasses import dataclass

from mien.edge.nests import Nest
from mien.edge.tensors import Buffer

ALIGNMENT = 64  # bytes: a cache line, and the widest vector


@dataclass(frozen=True)
class Arena:
    size: int  # in bytes, as the offsets are
    offsets: dict[Buffer, int]
    in_place: frozenset[int]  # the steps that write over one of their inputs


@dataclass
class _Tenant:
    """Buffers that follow one another in one place, from the step `first` to the step `last`."""

    buffers: list[Buffer]
    first: int
    last: int

    @property
    def size(self) -> int:
        return aligned(self.buffers[0].bytes)


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


def plan(nests: Sequence[Nest]) -> Arena:
    last_use = {each.buffer: index for index, nest in enumerate(nests) for each in nest.views}
    tenants: dict[Buffer, _Tenant] = {}
    in_place = set()
    for index, nest in enumerate(nests):
        buffer = nest.step.output.buffer
        if not buffer.in_arena or buffer in tenants:
            continue
        if spent := [each for each in _overwritable(nest) if last_use[each] == index]:
            tenants[buffer] = tenants[spent[0]]
            in_place.add(index)
        tenant = tenants.setdefault(buffer, _Tenant([], index, index))
        tenant.buffers.append(buffer)
        tenant.last = last_use[buffer]
    return Arena(
        *_placed([t for b, t in tenants.items() if b is t.buffers[0]]), frozenset(in_place)
    )


def _overwritable(nest: Nest) -> list[Buffer]:
    """The inputs whose every element is read just before the same one of the output is written."""
    output, inputs = nest.step.output, nest.step.inputs
    if nest.step.reductions or nest.overlaps or not output.is_whole:
        return []
    return [
        each.buffer
        for each in inputs
        if each.buffer.in_arena
        and (each.axes, each.buffer.dtype, each.buffer.size)
        == (output.axes, output.buffer.dtype, output.size)
        and sum(other.buffer is each.buffer for other in inputs) == 1
    ]


def _placed(tenants: list[_Tenant]) -> tuple[int, dict[Buffer, int]]:
    """The largest first, each in the lowest gap that it fits."""
    placed: list[tuple[int, _Tenant]] = []
    for tenant in sorted(tenants, key=lambda each: -each.size):
        offset = 0
        for start, other in sorted(placed, key=lambda pair: pair[0]):
            if other.first <= tenant.last and tenant.first <= other.last:
                if offset + tenant.size <= start:
                    break
                offset = max(offset, start + other.size)
        placed.append((offset, tenant))
    size = max((offset + tenant.size for offset, tenant in placed), default=0)
    return size, {buffer: offset for offset, tenant in placed for buffer in tenant.buffers}
