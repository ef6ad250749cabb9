/* The register numbers of the x86-64 psABI. Include unwind/registers.h, not this file. */
#pragma once

enum {
    REGISTER_AX = 0,
    REGISTER_DX = 1,
    REGISTER_CX = 2,
    REGISTER_BX = 3,
    REGISTER_SI = 4,
    REGISTER_DI = 5,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_R8 = 8, /* r9 to r15 follow */
    REGISTER_IP = 16,
    REGISTER_COUNT = 17,
};
