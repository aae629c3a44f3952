$notice

#ifndef ${prefix}_H_INCLUDED
#define ${prefix}_H_INCLUDED

/* The floats in each array. They lie in the order that the ONNX model gives them. */
$sizes

#define ${prefix}_ARENA_BYTES $arena /* the static memory that a run works in */

#ifdef __cplusplus
extern "C"
#endif
/* Runs the network once. The arrays must not overlap, and two runs must not overlap in time. */
$prototype;

#endif
