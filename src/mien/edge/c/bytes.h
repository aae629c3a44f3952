/* Activations are unsigned bytes and weights signed ones. Their products add up in 32 bits. */
typedef uint8_t bytes __attribute__((vector_size(LANES)));
typedef int8_t signed_bytes __attribute__((vector_size(LANES)));

INLINE bytes raw_bytes(const uint8_t *from, long stride, int count)
{
    bytes x = {0};
    if (stride == 1) __builtin_memcpy(&x, from, count);
    else EACH(lane, LANES) if (lane < count) x[lane] = from[lane * stride];
    return x;
}

INLINE ivec load_bytes(const uint8_t *from, long stride, int count)
{
    if (stride == 0) return (ivec){0} + *from;
    return __builtin_convertvector(raw_bytes(from, stride, count), ivec);
}

INLINE ivec load_weights(const int8_t *from, long stride, int count)
{
    if (stride == 0) return (ivec){0} + *from;
    const signed_bytes x = (signed_bytes)raw_bytes((const uint8_t *)from, stride, count);
    return __builtin_convertvector(x, ivec);
}

INLINE void store_bytes(uint8_t *to, long stride, int count, vec levels)
{
    const vec kept = vmin(vmax(levels, splat(0)), splat(255));
    const bytes x = __builtin_convertvector(to_int(kept + 0.5f), bytes);
    if (stride == 1) __builtin_memcpy(to, &x, count);
    else EACH(lane, LANES) if (lane < count) to[lane * stride] = x[lane];
}
