/* The network's inputs one after another, and likewise its outputs. */
#define INPUTS $inputs
#define OUTPUTS $outputs
#define POINTS $points /* 0 unless it is a keypoint model, which takes a picture of this size: */
enum { CHANNELS = $channels, HEIGHT = $height, WIDTH = $width };

static float inputs[INPUTS] __attribute__((aligned(64))), outputs[OUTPUTS];

static void run(void) { ${symbol}_run($arguments); }
