/* Marks the points in a PGM or PPM picture. The picture is scaled as it is read, a row at a time,
 * so that one of any size needs no more memory than the network's input. */
#define POINTS $points
enum { CHANNELS = $channels, HEIGHT = $height, WIDTH = $width };
enum { END = -1, LARGEST_SIDE = 65535 };

typedef struct {
    Stream stream;
    unsigned char bytes[512];
    int at, end;
    int has_crlf, is_text, channels;
    long width, height, brightest;
} Picture;

static int peek(Picture *picture)
{
    if (picture->at == picture->end) {
        picture->end = read_all(picture->stream, picture->bytes, sizeof picture->bytes);
        picture->at = 0;
    }
    return picture->end ? picture->bytes[picture->at] : END;
}

static int next_byte(Picture *picture)
{
    if (peek(picture) == END) fail(picture->stream.name, "the file ends early; save it again");
    return picture->bytes[picture->at++];
}

static int is_space(int byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
static int is_digit(int byte) { return byte >= '0' && byte <= '9'; }

static void skip_comment(Picture *picture)
{
    if (peek(picture) == '#')
        while (peek(picture) != '\n' && peek(picture) != '\r') next_byte(picture);
}

static long next_number(Picture *picture)
{
    long number = 0;
    for (skip_comment(picture); !is_digit(peek(picture)); skip_comment(picture)) {
        const int byte = next_byte(picture);
        if (!is_space(byte)) fail(picture->stream.name, "a number in it is damaged; save it again");
        if (byte == '\r' && peek(picture) == '\n') picture->has_crlf = 1;
    }
    while (is_digit(peek(picture)))
        if ((number = 10 * number + next_byte(picture) - '0') > LARGEST_SIDE)
            fail(picture->stream.name, "a size or level in it is above 65535; save a smaller one");
    return number;
}

static void read_header(Picture *picture)
{
    const int kind = next_byte(picture) == 'P' ? next_byte(picture) : 0;
    if (kind != '2' && kind != '3' && kind != '5' && kind != '6')
        fail(picture->stream.name, "it is no PGM or PPM picture; convert it to one");
    picture->is_text = kind < '5';
    picture->channels = kind == '3' || kind == '6' ? 3 : 1;
    picture->width = next_number(picture);
    picture->height = next_number(picture);
    picture->brightest = next_number(picture);
    if (!picture->width || !picture->height || !picture->brightest)
        fail(picture->stream.name, "its width, height or maxval is 0; save it again");
    /* One space ends the header. CR LF counts as one only where the other lines end so too. */
    skip_comment(picture);
    if (next_byte(picture) == '\r' && picture->has_crlf && peek(picture) == '\n') next_byte(picture);
}

/* From 0 to 255, whatever the file's depth. */
static float next_level(Picture *picture)
{
    long level = picture->is_text ? next_number(picture) : next_byte(picture);
    if (!picture->is_text && picture->brightest > 255) level = 256 * level + next_byte(picture);
    if (level > picture->brightest) fail(picture->stream.name, "a level in it is above its maxval");
    return 255.0f * level / picture->brightest;
}

/* One axis of the map that fits the picture into the input, undistorted and centred. */
typedef struct {
    float scale, shift; /* input = scale * picture + shift */
    long source, length;
} Fit;

static Fit fit(float scale, long source, long length)
{
    return (Fit){scale, (length - 1 - scale * (source - 1)) / 2, source, length};
}

/* A pixel spreads in a triangle as wide as the coarser of the two grids. */
static float reach(Fit axis) { return axis.scale > 1 ? axis.scale : 1; }

static float share(Fit axis, long from, long to)
{
    const float distance = (to - axis.scale * from - axis.shift) / reach(axis);
    const float weight = 1 - (distance < 0 ? -distance : distance);
    return weight > 0 ? weight : 0;
}

#define EACH_TOUCHED(to, axis, from)                                              \
    for (long to = (long)(axis.scale * from + axis.shift - reach(axis));          \
         to < axis.length && to < axis.scale * from + axis.shift + reach(axis); to++) \
        if (to >= 0)

/* What makes the shares of each place add up to 1, or 0 where the picture does not reach. */
static void find_gains(Fit axis, float *gains)
{
    for (long from = 0; from < axis.source; from++)
        EACH_TOUCHED(to, axis, from) gains[to] += share(axis, from, to);
    for (long to = 0; to < axis.length; to++) {
        const float from = (to - axis.shift) / axis.scale;
        gains[to] = from >= -0.5f && from <= axis.source - 0.5f && gains[to] ? 1 / gains[to] : 0;
    }
}

static void read_pixels(Picture *picture, Fit across, Fit down)
{
    static float row[CHANNELS][WIDTH], gains_across[WIDTH], gains_down[HEIGHT];
    find_gains(across, gains_across);
    find_gains(down, gains_down);
    for (long y = 0; y < picture->height; y++) {
        for (long x = 0; x < picture->width; x++) {
            float rgb[3];
            for (int c = 0; c < 3; c++) rgb[c] = c < picture->channels ? next_level(picture) : rgb[0];
            if (CHANNELS == 1) rgb[0] = 0.299f * rgb[0] + 0.587f * rgb[1] + 0.114f * rgb[2];
            EACH_TOUCHED(to, across, x)
                for (int c = 0; c < CHANNELS; c++)
                    row[c][to] += rgb[c] * share(across, x, to) * gains_across[to];
        }
        for (int c = 0; c < CHANNELS; c++) {
            EACH_TOUCHED(to, down, y) {
                const float weight = share(down, y, to) * gains_down[to];
                for (int x = 0; x < WIDTH; x++) inputs[(c * HEIGHT + to) * WIDTH + x] += weight * row[c][x];
            }
            for (int x = 0; x < WIDTH; x++) row[c][x] = 0;
        }
    }
}

static void mark(const char *path)
{
    static Picture picture;
    picture.stream = open_stream(path);
    read_header(&picture);
    const float wide = (float)WIDTH / picture.width, high = (float)HEIGHT / picture.height;
    const float scale = wide < high ? wide : high;
    const Fit across = fit(scale, picture.width, WIDTH), down = fit(scale, picture.height, HEIGHT);
    read_pixels(&picture, across, down);
    run();
    for (int point = 0; point < POINTS; point++) {
        print_number(1, (outputs[2 * point] - across.shift) / scale, 2);
        print(1, " ");
        print_number(1, (outputs[2 * point + 1] - down.shift) / scale, 2);
        print(1, "\n");
    }
    if (OUTPUTS == 2 * POINTS + 1 && outputs[OUTPUTS - 1] < 0.5f)
        complain(picture.stream.name, "no face seems to fill it; crop it around one");
}
