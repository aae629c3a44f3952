/* Linux by its system calls. With no C library to build first, the first compile is quick too. */
#include <stddef.h>

#if defined(__x86_64__)
enum { READ = 0, WRITE = 1, OPENAT = 257, CLOCK_GETTIME = 228, EXIT_GROUP = 231 };
#define ENTRY "mov %rsp, %rdi\n call start\n"
#define TRAP "syscall"
#define REGISTERS "rax", "rdi", "rsi", "rdx", "rax"
#define CLOBBERED , "rcx", "r11"
#elif defined(__arm__)
enum { READ = 3, WRITE = 4, OPENAT = 322, CLOCK_GETTIME = 263, EXIT_GROUP = 248 };
#define ENTRY "mov r0, sp\n b start\n"
#define TRAP "svc 0"
#define REGISTERS "r7", "r0", "r1", "r2", "r0"
#define CLOBBERED
#else
enum { READ = 63, WRITE = 64, OPENAT = 56, CLOCK_GETTIME = 113, EXIT_GROUP = 94 };
#define CLOBBERED
#if defined(__aarch64__)
#define ENTRY "mov x0, sp\n b start\n"
#define TRAP "svc 0"
#define REGISTERS "x8", "x0", "x1", "x2", "x0"
#else
#define ENTRY "mv a0, sp\n tail start\n"
#define TRAP "ecall"
#define REGISTERS "a7", "a0", "a1", "a2", "a0"
#endif
#endif
enum { CURRENT_FOLDER = -100, MONOTONIC = 1 };

#define BIND(which, first, second, third, answer)                                \
    register long n __asm__(which) = number, x __asm__(first) = a;               \
    register long y __asm__(second) = b, z __asm__(third) = c, result __asm__(answer)
#define BIND_ALL(registers) BIND(registers)

static long system_call(long number, long a, long b, long c)
{
    BIND_ALL(REGISTERS);
    __asm__ volatile(TRAP : "=r"(result) : "r"(n), "r"(x), "r"(y), "r"(z) : "memory" CLOBBERED);
    return result;
}

static int open_file(const char *path) { return system_call(OPENAT, CURRENT_FOLDER, (long)path, 0); }

static long read_some(int file, void *to, long count)
{
    return system_call(READ, file, (long)to, count);
}

static long write_some(int file, const void *from, long count)
{
    return system_call(WRITE, file, (long)from, count);
}

static uint64_t nanoseconds(void)
{
    long now[2];
    system_call(CLOCK_GETTIME, MONOTONIC, (long)now, 0);
    return now[0] * 1000000000ull + now[1];
}

static void quit(int status)
{
    for (;;) system_call(EXIT_GROUP, status, 0, 0);
}

/* The kernel leaves the number of arguments on the stack, and the arguments above it. */
__attribute__((used)) static void start(long *stack) { command(stack[0], (char **)(stack + 1)); }
__asm__(".text\n.globl _start\n_start: " ENTRY);

/* The compiler may turn loops into calls of these. */
__attribute__((no_builtin)) void *memmove(void *to, const void *from, size_t count)
{
    char *target = to;
    const char *source = from;
    if ((uintptr_t)to > (uintptr_t)from) while (count--) target[count] = source[count];
    else for (size_t i = 0; i < count; i++) target[i] = source[i];
    return to;
}

void *memcpy(void *to, const void *from, size_t count) __attribute__((alias("memmove")));

__attribute__((no_builtin)) void *memset(void *to, int value, size_t count)
{
    for (size_t i = 0; i < count; i++) ((char *)to)[i] = value;
    return to;
}
