#include <stdint.h>

/* GCC and Clang turn these into the machine's vector registers, or else into plain floats. */
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
#pragma GCC diagnostic ignored "-Wpsabi" /* No vector is passed to another file. */

#define KERNEL static __attribute__((noinline)) void
#define INLINE static inline __attribute__((always_inline, unused))
#define ALIGNED __attribute__((aligned(4 * LANES)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#if defined(__SANITIZE_ADDRESS__) /* Its checks, unrolled, are slow to compile. */
#define UNROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#define ROLLED _Pragma("GCC unroll 1")
/* Loops over a tile vanish, which leaves its sums in registers. */
#define EACH(index, count) UNROLLED for (long index = 0; index < (count); index++)

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec to_float(ivec x) { return __builtin_convertvector(x, vec); }
INLINE ivec to_int(vec x) { return __builtin_convertvector(x, ivec); }
INLINE vec choose(ivec mask, vec a, vec b) { return (vec)((mask & (ivec)a) | (~mask & (ivec)b)); }
INLINE vec truth(ivec mask) { return to_float(-mask); }
INLINE vec vmax(vec a, vec b) { return choose(a > b, a, b); }
INLINE vec vmin(vec a, vec b) { return choose(a < b, a, b); }
INLINE vec vabs(vec x) { return (vec)((ivec)x & INT32_MAX); }
INLINE vec relu(vec x) { return vmax(splat(0), x); }
INLINE vec prelu(vec x, vec slope) { return choose(x < 0.0f, x * slope, x); }
INLINE vec unit(vec x) { return vmin(splat(1), relu(x)); }

INLINE vec load(const float *from)
{
    vec x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(float *to, vec x) { __builtin_memcpy(to, &x, sizeof x); }

/* Asks for bytes that will be needed later, and gives the address after them. */
INLINE uintptr_t prefetch(uintptr_t at, int bytes)
{
    EACH(line, (bytes + 63) / 64) __builtin_prefetch((const void *)(at + 64 * line), 0, 2);
    return at + bytes;
}

/* These three serve the first `count` lanes, from elements that need not be neighbours. */
INLINE vec gather(const float *from, long stride, int count)
{
    vec x = {0};
    if (stride == 1 && count == LANES) return load(from);
    EACH(lane, LANES) if (lane < count) x[lane] = from[lane * stride];
    return x;
}

INLINE vec pick(const float *from, const int32_t *places, long stride, int count)
{
    vec x = {0};
    EACH(lane, LANES) if (lane < count) x[lane] = from[places[lane * stride]];
    return x;
}

INLINE void scatter(float *to, long stride, int count, vec x)
{
    if (stride == 1) __builtin_memcpy(to, &x, count * sizeof *to);
    else EACH(lane, LANES) if (lane < count) to[lane * stride] = x[lane];
}

/* Lane i comes from place i, which counts on through both vectors. */
INLINE vec shuffle(vec a, vec b, ivec places)
{
#ifdef __clang__
    vec x = a;
    EACH(lane, LANES) x[lane] = (places[lane] < LANES ? a : b)[places[lane] % LANES];
    return x;
#else
    return __builtin_shuffle(a, b, places);
#endif
}

INLINE ivec lanes(void)
{
    ivec numbers = {0};
    EACH(lane, LANES) numbers[lane] = lane;
    return numbers;
}

/* The lanes of two vectors in turn, from their first or their second halves. */
INLINE vec zip(vec a, vec b, int half)
{
    return shuffle(a, b, (lanes() & 1) * LANES + half * LANES / 2 + (lanes() >> 1));
}

/* A vector for each column of a block. Zipping often enough brings each value to its place. */
INLINE void load_transposed(vec *block, const float *from, long stride, int rows, int columns)
{
    EACH(row, LANES) block[row] = row < rows ? gather(from + row * stride, 1, columns) : splat(0);
    EACH(round, 4) if (LANES >> round > 1) {
        vec zipped[LANES];
        EACH(row, LANES) zipped[row] = zip(block[row / 2], block[row / 2 + LANES / 2], row % 2);
        EACH(row, LANES) block[row] = zipped[row];
    }
}

INLINE vec first_lanes(vec x, int count, float rest)
{
    return choose(lanes() < count, x, splat(rest));
}

/* Each lane meets a partner at half the last distance, until all hold the same. */
#define ACROSS(x, joined) EACH(round, 4) if (LANES >> round > 1) {           \
    const vec other = shuffle(x, x, lanes() ^ (int32_t)(LANES / 2 >> round)); \
    x = joined;                                                               \
}
INLINE vec sum_of_lanes(vec x) { ACROSS(x, x + other) return x; }
INLINE vec max_of_lanes(vec x) { ACROSS(x, vmax(x, other)) return x; }
INLINE vec min_of_lanes(vec x) { ACROSS(x, vmin(x, other)) return x; }
