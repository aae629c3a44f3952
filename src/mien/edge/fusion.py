"""Joining steps, so that values stay in registers and are written where they will be read."""

import math
from collections import Counter
from contextlib import suppress

from mien.edge.steps import Pick, Step, parts, rewrite
from mien.edge.tensors import Buffer, Tensor, remap

_LARGEST_FUSED_POOL = 9  # elements of a window
_LARGEST_EXPRESSION = 60  # parts; it bounds the time that the C compiler takes for a kernel


class _NotAViewError(Exception):
    """Strides cannot express what was asked for, so the steps stay as they are."""


def fuse(steps: list[Step]) -> list[Step]:
    steps = _without_unread(steps)
    while True:
        before = len(steps)
        steps = _without_copies(_with_sole_readers(steps))
        if len(steps) == before:
            return steps


def _without_unread(steps: list[Step]) -> list[Step]:
    read: set[Buffer] = set()
    kept = []
    for step in reversed(steps):
        if step.output.buffer.port or step.output.buffer in read:
            read.update(each.buffer for each in step.inputs)
            kept.append(step)
    return kept[::-1]


def _with_sole_readers(steps: list[Step]) -> list[Step]:
    """Moves each step into the only one that reads its result, if that one can take it."""
    reads = Counter(each.buffer for step in steps for each in step.inputs)
    fixed = _picked_from(steps)
    writers: dict[Buffer, Step] = {}
    kept: list[Step] = []
    for step in steps:
        for buffer in [each.buffer for each in step.inputs]:
            if buffer in writers and reads[buffer] == 1 and buffer not in fixed:
                with suppress(_NotAViewError):
                    step = _joined(writers[buffer], step)
                    kept.remove(writers.pop(buffer))
        kept.append(step)
        if step.output.is_whole and _is_plain(step.output.buffer):
            writers[step.output.buffer] = step
    return kept


def _joined(writer: Step, reader: Step) -> Step:
    written = writer.output
    (read,) = (each for each in reader.inputs if each.buffer is written.buffer)
    operators = tuple(dict.fromkeys(writer.operators + reader.operators))
    size = sum(1 for step in (writer, reader) for _ in parts(step.value))
    if read.size > written.size or size > _LARGEST_EXPRESSION:  # The first would repeat work.
        raise _NotAViewError
    if writer.reductions and not reader.reductions and read.is_whole:
        # An epilogue takes the writer's axes, which suit its loops.
        def to_writer(tensor: Tensor) -> Tensor:
            return _remapped(written, read, tensor)

        output = to_writer(reader.output)
        if written.size > 1 and output.strides[written.order[-1]] != 1:
            raise _NotAViewError  # A tile's scattered stores would evict one another.
        return Step(output, rewrite(reader.value, to_writer, {read: writer.value}), operators)
    if _is_pooled(writer, reader, read) if writer.reductions else _may_inline(writer, reader):
        moved = rewrite(writer.value, lambda tensor: _remapped(read, written, tensor))
        return Step(reader.output, rewrite(reader.value, lambda x: x, {read: moved}), operators)
    raise _NotAViewError


def _is_pooled(writer: Step, reader: Step, read: Tensor) -> bool:
    """Whether a small max-pool reads a convolution, which can then skip its large output."""
    match writer.reductions, reader.reductions:
        case [inner], [pool] if inner.factors and not inner.sparse and pool.reducer == "max":
            return pool.term == read and math.prod(pool.extent) <= _LARGEST_FUSED_POOL
    return False


def _may_inline(writer: Step, reader: Step) -> bool:
    """The factors of a convolution or matrix product stay plain tensors, as it is tiled for."""
    factors = [each for reduction in reader.reductions for each in reduction.factors or ()]
    return all(each.buffer is not writer.output.buffer for each in factors)


def _without_copies(steps: list[Step]) -> list[Step]:
    """Where a whole buffer is copied, has all steps use the copy's place from the start."""
    index = 0
    while index < len(steps):
        copy, rest = steps[index], steps[:index] + steps[index + 1 :]
        index += 1
        if isinstance(copy.value, Tensor):
            for old, new in _ways_around(copy.value, copy.output):
                if _may_move(old, new) and old.buffer not in _picked_from(rest):
                    with suppress(_NotAViewError):
                        steps, index = _moved(rest, old, new), index - 1
                        break
    return steps


def _ways_around(source: Tensor, copy: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Which may take the other's place. Floats may become bytes, but bytes stay bytes."""
    if source.buffer.quantisation == copy.buffer.quantisation:
        return [(source, copy), (copy, source)]
    return [] if source.buffer.quantisation else [(source, copy)]


def _may_move(old: Tensor, new: Tensor) -> bool:
    # A copy that changes the fastest axis was made because its readers need that.
    same_layout = old.order[-1:] == new.order[-1:] and new.distinct == new.size
    return same_layout and old.is_whole and old.buffer.in_arena and not new.is_constant


def _moved(steps: list[Step], old: Tensor, new: Tensor) -> list[Step]:
    def move(tensor: Tensor) -> Tensor:
        return _remapped(tensor, old, new) if tensor.buffer is old.buffer else tensor

    def touches(step: Step) -> bool:
        return any(each.buffer is old.buffer for each in (step.output, *step.inputs))

    return [step.with_tensors(move) if touches(step) else step for step in steps]


def _remapped(view: Tensor, source: Tensor, target: Tensor) -> Tensor:
    if (result := remap(view, source, target)) is None:
        raise _NotAViewError
    return result


def _picked_from(steps: list[Step]) -> set[Buffer]:
    """The buffers whose layout is written into tables of addresses."""
    picks = (part for step in steps for part in parts(step.value) if isinstance(part, Pick))
    return {pick.source.buffer for pick in picks}


def _is_plain(buffer: Buffer) -> bool:
    return buffer.in_arena and buffer.quantisation is None
