/* Functions of whole vectors, good to about 1e-6. Only the square root may come from libm. */

INLINE vec vtrunc(vec x)
{
    const ivec small = vabs(x) < 0x1p23f; /* Larger floats are whole already. */
    return choose(small, to_float(to_int(choose(small, x, splat(0)))), x);
}

INLINE vec vfloor(vec x) { return vtrunc(x) - truth(vtrunc(x) > x); }
INLINE vec with_sign_of(vec x, vec size) { return choose(x < 0.0f, -size, size); }

INLINE vec vsqrt(vec x)
{
    EACH(lane, LANES) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
}

/* As 2^n e^r with r within ln(2) / 2, where Taylor's series is short. Below e^-69 it gives 0,
 * because what is made of such values would soon be subnormal, and slow on many cores. */
INLINE vec vexp(vec x)
{
    const vec kept = vmin(vmax(x, splat(-69)), splat(89));
    const ivec n = to_int(kept * 1.44269504f + 128.5f) - 128;
    const vec r = kept - to_float(n) * 0.693359375f + to_float(n) * 2.12194440e-4f;
    const vec tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    const vec twice = 2.0f + r * (2.0f + r * (1.0f + 2.0f * r * tail));
    return choose(x > -69.0f, twice * (vec)((n + 126) << 23), choose(x == x, splat(0), x));
}

/* As n ln(2) + 2 artanh((m - 1) / (m + 1)), with m between the roots of 1/2 and 2. */
INLINE vec vlog(vec x)
{
    const ivec n = ((ivec)vabs(x) - 0x3f3504f3) >> 23;
    const vec m = (vec)((ivec)vabs(x) - n * (1 << 23)), s = (m - 1.0f) / (m + 1.0f), q = s * s;
    const vec series = 2.0f + q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7 + q * (2.0f / 9))));
    const vec usual = choose(x < __builtin_inff(), to_float(n) * 0.693147181f + s * series, x);
    const vec other = choose(x == 0.0f, splat(-__builtin_inff()), splat(__builtin_nanf("")));
    return choose(x > 0.0f, usual, other);
}

INLINE vec vpow(vec x, vec power)
{
    const vec size = choose(power == 0.0f, splat(1), vexp(power * vlog(vabs(x))));
    const vec negative = choose(vtrunc(power) == power, -size, splat(__builtin_nanf("")));
    return choose((x < 0.0f) & (vtrunc(power * 0.5f) != power * 0.5f), negative, size);
}

INLINE vec sigmoid(vec x) { return 1.0f / (1.0f + vexp(-x)); }

INLINE vec vtanh(vec x)
{
    const vec q = x * x, near_zero = x * (1.0f - q * (1.0f / 3 - q * (2.0f / 15)));
    return choose(q < 0.01f, near_zero, 2.0f * sigmoid(2.0f * x) - 1.0f);
}

/* Abramowitz and Stegun's formula 7.1.26, or Taylor's series where that would lose digits. */
INLINE vec verf(vec x)
{
    const vec q = x * x, t = 1.0f / (1.0f + 0.3275911f * vabs(x));
    const vec high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    const vec rest = t * (0.254829592f + t * (-0.284496736f + t * high)) * vexp(-q);
    const vec near_zero = 1.12837917f * x * (1.0f - q * (1.0f / 3 - q * 0.1f));
    return choose(q < 0.01f, near_zero, with_sign_of(x, 1.0f - rest));
}
