/* Reading, writing and failing, on top of what the machine offers. */
static const char *program = "model";

static long text_length(const char *text)
{
    long length = 0;
    while (text[length]) length++;
    return length;
}

static int same_text(const char *a, const char *b)
{
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static void write_all(int file, const void *from, long count)
{
    for (long done = 0, more; done < count; done += more)
        if ((more = write_some(file, (const char *)from + done, count - done)) <= 0) quit(1);
}

static void print(int file, const char *text) { write_all(file, text, text_length(text)); }

static void print_number(int file, float value, int decimals)
{
    char digits[24], *at = digits + sizeof digits;
    const float size = value < 0 ? -value : value;
    uint32_t unit = 1;
    if (!(size < 4e9f)) {
        print(file, "nan");
        return;
    }
    for (int i = 0; i < decimals; i++) unit *= 10;
    uint32_t whole = (uint32_t)size, fraction = (uint32_t)((size - whole) * unit + 0.5f);
    if (fraction == unit) whole++, fraction = 0;
    for (int i = 0; i < decimals; i++, fraction /= 10) *--at = '0' + fraction % 10;
    if (decimals) *--at = '.';
    do *--at = '0' + whole % 10;
    while (whole /= 10);
    if (value < 0) *--at = '-';
    write_all(file, at, digits + sizeof digits - at);
}

static void complain(const char *thing, const char *cause)
{
    const char *const words[] = {program, ": ", thing, ": ", cause, "\n"};
    for (unsigned i = 0; i < sizeof words / sizeof *words; i++) print(2, words[i]);
}

static _Noreturn void fail(const char *thing, const char *cause)
{
    complain(thing, cause);
    quit(1);
}

typedef struct {
    int file;
    const char *name;
} Stream;

static Stream open_stream(const char *path)
{
    if (same_text(path, "-")) return (Stream){0, "standard input"};
    const Stream stream = {open_file(path), path};
    if (stream.file < 0) fail(path, "it cannot be opened; check its name and permissions");
    return stream;
}

/* Fewer bytes than were asked for mean that the stream has ended. */
static long read_all(Stream stream, void *to, long count)
{
    long done = 0, more = 1;
    for (; done < count && more; done += more)
        if ((more = read_some(stream.file, (char *)to + done, count - done)) < 0)
            fail(stream.name, "it cannot be read; give a file, not a folder");
    return done;
}
