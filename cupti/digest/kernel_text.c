/* The texts of the digest kernel, which the driver compiles for whatever GPU there is. */
#define EMBED(symbol, file)                                                                                  \
    __asm__(".section .rodata\n"                                                                             \
            ".global " #symbol "\n"                                                                          \
            ".hidden " #symbol "\n" #symbol ":\n"                                                            \
            ".incbin \"" RC_PTX_FOLDER "/" file "\"\n"                                                       \
            ".byte 0\n"                                                                                      \
            ".previous\n")

EMBED(rc_digest_ptx, "kernel.ptx");
EMBED(rc_sketching_ptx, "sketching_kernel.ptx");
