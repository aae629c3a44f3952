/* A Cortex-M core with no system. A debugger or an emulator serves its files by semihosting. */
enum { OPEN = 1, WRITE = 5, READ = 6, CLOCK = 0x10, COMMAND_LINE = 0x15, EXIT_WITH_STATUS = 0x20 };
enum { FOR_READING = 1, FOR_WRITING = 5, FOR_APPENDING = 9, APPLICATION_EXIT = 0x20026 };
enum { STREAMS = 3, MOST_WORDS = 8 };

static long streams[STREAMS];

static long ask_host(long request, long a, long b, long c)
{
    long block[] = {a, b, c};
    register long answer __asm__("r0") = request;
    register long *argument __asm__("r1") = request == CLOCK ? 0 : block;
    __asm__ volatile("bkpt 0xab" : "+r"(answer) : "r"(argument) : "memory");
    return answer;
}

static long open_on_host(const char *path, long mode)
{
    long length = 0;
    while (path[length]) length++;
    return ask_host(OPEN, (long)path, mode, length);
}

static int open_file(const char *path)
{
    const long handle = open_on_host(path, FOR_READING);
    return handle < 0 ? -1 : STREAMS + handle;
}

/* The host answers with the number of bytes that it did not move. */
static long move(long request, int file, const void *data, long count)
{
    const long handle = file < STREAMS ? streams[file] : file - STREAMS;
    const long left = ask_host(request, handle, (long)data, count);
    return left < 0 ? -1 : count - left;
}

static long read_some(int file, void *to, long count) { return move(READ, file, to, count); }
static long write_some(int file, const void *from, long count) { return move(WRITE, file, from, count); }
static uint64_t nanoseconds(void) { return ask_host(CLOCK, 0, 0, 0) * 10000000ull; }

static void quit(int status)
{
    for (;;) ask_host(EXIT_WITH_STATUS, APPLICATION_EXIT, status, 0);
}

static __attribute__((noinline)) _Noreturn void start(void)
{
    static char line[256];
    char *words[MOST_WORDS] = {"model"};
    int count = 0;
    streams[0] = open_on_host(":tt", FOR_READING);
    streams[1] = open_on_host(":tt", FOR_WRITING);
    streams[2] = open_on_host(":tt", FOR_APPENDING);
    ask_host(COMMAND_LINE, (long)line, sizeof line - 1, 0);
    for (char *at = line; *at && count < MOST_WORDS; at++) {
        if (*at == ' ') *at = 0;
        else if (at == line || !at[-1]) words[count++] = at;
    }
    command(count, words);
}

extern char stack_top[], data_start[], data_end[], data_in_flash[], zeros_start[], zeros_end[];

void _start(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; /* CPACR: turn the floating-point unit on */
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    __builtin_memcpy(data_start, data_in_flash, data_end - data_start);
    __builtin_memset(zeros_start, 0, zeros_end - zeros_start);
    start();
}

static void fault(void) { quit(1); }

__attribute__((section(".vectors"), used)) static void *const vectors[] = {
    stack_top, (void *)_start, (void *)fault, (void *)fault,
};
