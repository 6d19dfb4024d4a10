/* The text of the digest kernel, which the driver compiles for whatever GPU there is. */
__asm__(".section .rodata\n"
        ".global rc_digest_ptx\n"
        ".hidden rc_digest_ptx\n"
        "rc_digest_ptx:\n"
        ".incbin \"" RC_DIGEST_PTX "\"\n"
        ".byte 0\n"
        ".previous\n");
