#include "unwind/registers.h"

const uint8_t preserved_registers[PRESERVED_COUNT] = {
    REGISTER_FP, REGISTER_BX, 12, 13, 14, 15, REGISTER_SI, REGISTER_DI,
};

unsigned register_from_encoding(unsigned number)
{
    static const uint8_t low[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
                                  REGISTER_SP, REGISTER_FP, REGISTER_SI, REGISTER_DI};
    return number < sizeof low ? low[number] : number;
}

unsigned register_from_dwarf(uint64_t number, bool narrow)
{
    if (!narrow)
        return number < REGISTER_COUNT ? (unsigned)number : REGISTER_COUNT;
    /* The i386 psABI numbers the registers as the instructions do. */
    if (number < 8)
        return register_from_encoding((unsigned)number);
    return number == 8 ? REGISTER_IP : REGISTER_COUNT;
}
