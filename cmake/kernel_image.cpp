// Embeds compiled kernels. The section is the one in which CUDA's tools look for them.
asm(".pushsection .nv_fatbin, \"a\"\n"
    ".balign 64\n"
    ".globl " TUTTI_IMAGE_NAME
    "\n"
    ".hidden " TUTTI_IMAGE_NAME "\n" TUTTI_IMAGE_NAME
    ":\n"
    ".incbin \"" TUTTI_IMAGE_FILE
    "\"\n"
    ".popsection");
