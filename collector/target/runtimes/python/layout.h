/* Where one build of CPython keeps what a stack is made of. */
#pragma once

#include "base/error.h"
#include "target/runtimes/exports.h"

/* Offsets in bytes, each within the structure that its name begins with. */
enum python_field {
    RUNTIME_INTERPRETERS,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    THREAD_NEXT,
    THREAD_PTHREAD,
    THREAD_FRAME, /* in 3.11 and 3.12, it leads to a record on the C stack that holds the frame */
    FRAME_CALLER,
    FRAME_CODE,
    FRAME_INSTRUCTION, /* an index before 3.11, and then a pointer */
    FRAME_OWNER,       /* in 3.11, whether it is the first of an eval loop's */
    CODE_NAME,
    CODE_FILE,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_INSTRUCTIONS,
    FRAME_LOCALS,
    TEXT_ASCII, /* where a string's characters begin, if they are ASCII */
    TEXT_WIDE,
    PYTHON_FIELD_COUNT,
};

/* The same in every version. */
enum { OBJECT_TYPE_OFFSET = 8, OBJECT_SIZE_OFFSET = 16, TEXT_STATE_OFFSET = 32, BYTES_OFFSET = 32 };

struct python_layout {
    uint64_t runtime; /* the addresses of _PyRuntime and of three types */
    uint64_t code_type, text_type, bytes_type;
    uint16_t minor; /* 11 for 3.11 */
    uint16_t at[PYTHON_FIELD_COUNT];
};

/* Fails for a version or a kind of build that is not known. */
bool python_layout_find(const struct exports *binary, struct python_layout *layout,
                        struct error *error);
