/* The network's inputs one after another, and likewise its outputs. */
#define INPUTS $inputs
#define OUTPUTS $outputs

static float inputs[INPUTS] __attribute__((aligned(64))), outputs[OUTPUTS];

static void run(void) { ${symbol}_run($arguments); }
