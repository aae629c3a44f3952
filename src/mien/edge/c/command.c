/* The command line. */
static const char usage[] = "$signature. Licence: $licence\n\n"
#ifdef POINTS
    "PICTURE       prints x and y of each point, for a PGM or PPM crop of one face\n"
#endif
    "--raw [FILE]  reads float32 inputs from standard input or a file, and writes float32 outputs\n"
    "--bench       prints the median milliseconds of one run\n";

static void run_raw(const char *path)
{
    const Stream stream = open_stream(path);
    long count, runs = 0;
    for (; (count = read_all(stream, inputs, 4L * INPUTS)) == 4L * INPUTS; runs++) {
        run();
        write_all(1, outputs, 4L * OUTPUTS);
    }
    if (count || !runs) fail(stream.name, "it ends early; a run takes $inputs float32 values");
}

/* Times batches of runs for about a second. A batch is long enough for a coarse clock. */
static void bench(void)
{
    enum { MOST_BATCHES = 101, FEWEST_BATCHES = 5, BATCH_NS = 5000000, TOTAL_NS = 1000000000 };
    static float sorted[MOST_BATCHES];
    uint32_t noise = 1, batch = 1, count = 0;
    for (long i = 0; i < INPUTS; i++) inputs[i] = ((noise = noise * 69069 + 1) >> 24) * ${level}f;
    run();
    const uint64_t began = nanoseconds();
    while (count < FEWEST_BATCHES || (count < MOST_BATCHES && nanoseconds() - began < TOTAL_NS)) {
        const uint64_t start = nanoseconds();
        for (uint32_t i = 0; i < batch; i++) run();
        const uint64_t spent = nanoseconds() - start;
        if (!count && spent < BATCH_NS) {
            batch *= 2;
            continue;
        }
        const float each = (uint32_t)(spent >> 10) * 1.024e-3f / batch;
        uint32_t at = count++;
        for (; at && sorted[at - 1] > each; at--) sorted[at] = sorted[at - 1];
        sorted[at] = each;
    }
    print_number(1, sorted[count / 2], 6);
    print(1, " ms, the median of ");
    print_number(1, count * batch, 0);
    print(1, " runs\n");
}

static void command(int count, char **words)
{
    const char *first = count > 1 ? words[1] : "";
    if (count) program = words[0];
    if (same_text(first, "--raw") && count <= 3) run_raw(count == 3 ? words[2] : "-");
    else if (same_text(first, "--bench") && count == 2) bench();
    else if (same_text(first, "--help") || same_text(first, "-h")) print(1, usage);
#ifdef POINTS
    else if (count == 2 && (first[0] != '-' || !first[1])) mark(first);
#endif
    else print(2, usage), quit(2);
    quit(0);
}
