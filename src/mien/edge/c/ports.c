/* The network's inputs one after another, and likewise its outputs. */
#define INPUTS $inputs
#define OUTPUTS $outputs

static _Alignas(64) float inputs[INPUTS], outputs[OUTPUTS];

static void run(void) { ${symbol}_run($arguments); }
