/* Any system with a C library. */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef O_BINARY
#define O_BINARY 0
#endif

static int open_file(const char *path) { return open(path, O_RDONLY | O_BINARY); }
static long read_some(int file, void *to, long count) { return read(file, to, count); }
static long write_some(int file, const void *from, long count) { return write(file, from, count); }
static void quit(int status) { exit(status); }

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

int main(int count, char **words)
{
#ifdef _WIN32
    setmode(0, O_BINARY), setmode(1, O_BINARY);
#endif
    command(count, words);
}
