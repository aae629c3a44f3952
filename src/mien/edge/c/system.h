/* What the executable needs of the machine. Files 0, 1 and 2 are the standard streams. */
#include <stdint.h>

static int open_file(const char *path);                     /* negative if it cannot be read */
static long read_some(int file, void *to, long count);      /* 0 at the end, negative on failure */
static long write_some(int file, const void *from, long count);
static uint64_t nanoseconds(void);
static _Noreturn void quit(int status);
static _Noreturn void command(int count, char **words);     /* which the machine's part calls */
