/* The assembler looks for the file of weights in the current folder and in those given by -I.
 * Its SHA-256 is $digest. */
#if defined(__APPLE__)
#define READ_ONLY(data) ".pushsection __TEXT,__const\n" data ".popsection\n"
#elif defined(_WIN32)
#define READ_ONLY(data) ".section .rdata,\"dr\"\n" data ".text\n"
#else
#define READ_ONLY(data) ".pushsection .rodata\n" data ".popsection\n"
#endif
__asm__(READ_ONLY(".balign 64\n$symbol:\n.incbin \"$file\"\n"));
extern const char $symbol[] __asm__("$symbol") __attribute__((visibility("hidden")));
