/* A program made byte by byte, with the call frame information that a test gives it. Its code is
 * filled with `call *%rax`, so that every even address will do as a return address. */
#pragma once

#include "base/buffer.h"
#include "unwind/unwinder.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__}))
#define NO_RULES BYTES(0)

#define ADVANCE(bytes) (0x40 | (bytes))
#define SAVED(number, words_below_cfa) (0x80 | (number)), (words_below_cfa)
#define CFA_IS(number, offset) 0x0c, (number), (offset)
#define CFA_OFFSET(offset) 0x0e, (offset)
#define UNDEFINED(number) 0x07, (number)
#define BREG(number, offset) (0x70 + (number)), ((offset)&0x7f)

enum {
    CODE = 0x1000,
    ROOT = 0x1f00, /* a function with no caller */
    CODE_END = 0x2000,
    FRAMES = 0x2000,
    HEADER = 0x3000,
    TOY_BYTES = 0x4000,
    STACK = 0x700000,
};

enum toy_tables { TOY_INDEXED, TOY_NO_HEADER, TOY_DEBUG_FRAME };

struct toy {
    enum toy_tables tables;
    uint8_t memory[TOY_BYTES];
    size_t frames_end;
    size_t description_count;
    bool finished;
    struct module module;
    struct unwind_region region;
    struct unwinder *unwinder;
    struct unwind_frame frames[16];
    struct unwind_result result;
};

static inline size_t toy_read(void *context, uint64_t address, void *out, size_t length)
{
    const struct toy *toy = context;
    if (address >= TOY_BYTES)
        return 0;
    length = MIN(length, TOY_BYTES - address);
    memcpy(out, toy->memory + address, length);
    return length;
}

static inline const struct unwind_region *toy_find(void *context, uint64_t address)
{
    return address >= CODE && address < CODE_END ? &((struct toy *)context)->region : NULL;
}

static inline void toy_put(struct toy *toy, uint64_t address, const uint8_t *bytes, size_t length)
{
    memcpy(toy->memory + address, bytes, length);
}

static inline void toy_add(struct toy *toy, const uint8_t *bytes, size_t length)
{
    toy_put(toy, toy->frames_end, bytes, length);
    toy->frames_end += length;
}

static inline void toy_add_number(struct toy *toy, uint64_t value, size_t width)
{
    toy_add(toy, (const uint8_t *)&value, width);
}

static inline void toy_end_entry(struct toy *toy, size_t start)
{
    uint32_t length = (uint32_t)(toy->frames_end - start - 4);
    memcpy(toy->memory + start, &length, 4);
}

/* Functions must come in address order. Each begins with the rules of a function just called. */
static inline void toy_describe_as(struct toy *toy, bool signal, uint64_t start, uint64_t size,
                                   const uint8_t *rules, size_t length)
{
    bool debug = toy->tables == TOY_DEBUG_FRAME;
    size_t common = toy->frames_end;
    toy_add_number(toy, debug ? UINT64_C(0xffffffff) << 32 : 0, 8);
    if (debug)
        toy_add(toy, BYTES(4, 0, 8, 0, 1, 0x78, REGISTER_IP));
    else if (signal)
        toy_add(toy, BYTES(1, 'z', 'R', 'S', 0, 1, 0x78, REGISTER_IP, 1, 0x1b));
    else
        toy_add(toy, BYTES(1, 'z', 'R', 0, 1, 0x78, REGISTER_IP, 1, 0x1b));
    toy_add(toy, BYTES(CFA_IS(REGISTER_SP, 8), SAVED(REGISTER_IP, 1)));
    toy_end_entry(toy, common);

    size_t description = toy->frames_end;
    toy_add_number(toy, 0, 4);
    toy_add_number(toy, debug ? common - FRAMES : toy->frames_end - common, 4);
    toy_add_number(toy, debug ? start : start - toy->frames_end, debug ? 8 : 4);
    toy_add_number(toy, size, debug ? 8 : 5);
    toy_add(toy, rules, length);
    toy_end_entry(toy, description);

    int32_t pair[] = {(int32_t)start - HEADER, (int32_t)description - HEADER};
    memcpy(toy->memory + HEADER + 12 + sizeof pair * toy->description_count++, pair, sizeof pair);
}

static inline void toy_describe(struct toy *toy, uint64_t start, uint64_t size,
                                const uint8_t *rules, size_t length)
{
    toy_describe_as(toy, false, start, size, rules, length);
}

static inline struct toy *toy_create(enum toy_tables tables)
{
    struct toy *toy = memory_zeroed(1, sizeof *toy);
    toy->tables = tables;
    toy->frames_end = FRAMES;
    for (uint64_t address = CODE; address < CODE_END; address += 2)
        toy_put(toy, address, BYTES(0xff, 0xd0));
    toy->module = (struct module){toy_read, toy, 1};
    toy->region = (struct unwind_region){CODE, CODE_END - CODE, 0, &toy->module};
    toy->unwinder = unwinder_create();
    return toy;
}

static inline void toy_destroy(struct toy *toy)
{
    unwinder_destroy(toy->unwinder);
    module_forget(&toy->module);
    free(toy);
}

static inline void toy_finish(struct toy *toy)
{
    toy->finished = true;
    toy_describe(toy, ROOT, 0x40, BYTES(UNDEFINED(REGISTER_IP)));
    uint32_t header[] = {0x3b031b01, (uint32_t)(FRAMES - (HEADER + 4)),
                         (uint32_t)toy->description_count};
    memcpy(toy->memory + HEADER, header, sizeof header);
    struct module_layout *layout = &toy->module.layout;
    struct module_range frames = {FRAMES, toy->frames_end - FRAMES};
    if (toy->tables == TOY_INDEXED)
        layout->eh_frame_hdr = (struct module_range){HEADER, 12 + 8 * toy->description_count};
    else
        *(toy->tables == TOY_NO_HEADER ? &layout->eh_frame : &layout->debug_frame) = frames;
}

static inline struct registers at_with(uint64_t ip, unsigned number, uint64_t value)
{
    struct registers registers = {.known = REGISTER_BIT(REGISTER_IP) | REGISTER_BIT(REGISTER_SP) |
                                           REGISTER_BIT(number)};
    registers.values[REGISTER_IP] = ip;
    registers.values[REGISTER_SP] = STACK;
    registers.values[number] = value;
    return registers;
}

static inline struct registers at(uint64_t ip)
{
    return at_with(ip, REGISTER_SP, STACK);
}

static inline void toy_walk(struct toy *toy, struct registers registers, const uint64_t *words,
                            size_t count)
{
    if (!toy->finished)
        toy_finish(toy);
    struct stack_copy stack = {STACK, (const uint8_t *)words, count * sizeof *words};
    toy->result = unwinder_walk(toy->unwinder, (struct unwind_space){toy_find, toy}, &registers,
                                &stack, toy->frames, COUNT_OF(toy->frames));
}

/* Checks the last walk's end, and its addresses from the innermost. */
#define assert_walk(toy, expected_end, ...)                                  \
    do {                                                                     \
        const uint64_t expected[] = {__VA_ARGS__};                           \
        assert_int_equal((toy)->result.end, expected_end);                   \
        assert_int_equal((toy)->result.depth, COUNT_OF(expected));           \
        for (size_t frame = 0; frame < COUNT_OF(expected); frame++)          \
            assert_int_equal((toy)->frames[frame].address, expected[frame]); \
    } while (0)
