#include "target/runtimes/python/frame_chain.h"

#include "experiment/records.h"

enum { MAX_THREAD_STATES = 4096, FIRST_C_OWNER = 3, CODE_TAG_BITS = 3, INSTRUCTION_BYTES = 2 };
/* In 3.11's _PyCFrame. That of 3.12 begins with the frame. */
enum { C_FRAME_FRAME_OFFSET = 8, C_FRAME_CALLER_OFFSET = 16 };

struct chain_reader {
    const struct python_layout *layout;
    struct thread_memory *memory;
    bool failed;
};

static uint64_t read_bytes(struct chain_reader *reader, uint64_t address, size_t length)
{
    uint64_t value = 0;
    reader->failed = reader->failed || !thread_memory_peek(reader->memory, address, &value, length);
    return reader->failed ? 0 : value;
}

static uint64_t read_field(struct chain_reader *reader, uint64_t structure, enum python_field field)
{
    return read_bytes(reader, structure + reader->layout->at[field], sizeof(uint64_t));
}

static uint64_t innermost_frame(struct chain_reader *reader, uint64_t state)
{
    unsigned minor = reader->layout->minor;
    uint64_t pointer = read_field(reader, state, THREAD_FRAME);
    if (!pointer || minor < 11 || minor > 12)
        return pointer;
    return read_bytes(reader, pointer + (minor == 11 ? C_FRAME_FRAME_OFFSET : 0), sizeof pointer);
}

struct python_threads {
    ARRAY_OF(struct python_thread);
};

static struct python_threads list_threads(struct chain_reader *reader)
{
    struct python_threads threads = {0};
    size_t seen = 0;
    for (uint64_t interpreter = read_field(reader, reader->layout->runtime, RUNTIME_INTERPRETERS);
         interpreter && seen++ < MAX_THREAD_STATES;
         interpreter = read_field(reader, interpreter, INTERPRETER_NEXT))
        for (uint64_t state = read_field(reader, interpreter, INTERPRETER_THREADS);
             state && seen++ < MAX_THREAD_STATES; state = read_field(reader, state, THREAD_NEXT))
            array_push(&threads,
                       (struct python_thread){state, read_field(reader, state, THREAD_PTHREAD)});
    return threads;
}

/* A pthread_t points just above its thread's stack, in any version and any PID namespace. The main
 * thread's stack lies above them all, and its state is the oldest, which is listed last. A thread
 * can have a state in each interpreter, and the one that counts has a frame. */
static struct python_thread search_threads(struct chain_reader *reader)
{
    struct python_threads threads = list_threads(reader);
    uint64_t sp = reader->memory->stack_address, pthread = 0;
    array_each (thread, &threads)
        if (pthread <= sp || (thread->pthread > sp && thread->pthread < pthread))
            pthread = thread->pthread;
    struct python_thread found = {0};
    array_each (thread, &threads)
        if (!found.state && thread->pthread == pthread && innermost_frame(reader, thread->state))
            found = *thread;
    array_free(&threads);
    return found;
}

static struct python_frame read_frame(struct chain_reader *reader, uint64_t address)
{
    const struct python_layout *layout = reader->layout;
    struct python_frame frame = {read_field(reader, address, FRAME_CODE) &
                                 ~(uint64_t)CODE_TAG_BITS};
    uint64_t instruction = read_field(reader, address, FRAME_INSTRUCTION);
    if (layout->minor >= 11)
        frame.offset = (int64_t)(instruction - frame.code - layout->at[CODE_INSTRUCTIONS]);
    else
        frame.offset =
            (int64_t)(int32_t)instruction * (layout->minor == 10 ? INSTRUCTION_BYTES : 1);
    frame.is_body = read_field(reader, address, FRAME_LOCALS);
    return frame;
}

/* From 3.11 one eval loop runs many frames. In 3.11 the outermost of them is marked, and each loop
 * has a record on the C stack; later, each loop puts a frame of its own on the C stack. */
static bool follow(struct chain_reader *reader, uint64_t state, struct python_chain *chain)
{
    unsigned minor = reader->layout->minor;
    uint64_t c_frame = minor == 11 ? read_field(reader, state, THREAD_FRAME) : 0;
    uint64_t address = innermost_frame(reader, state);
    size_t anchored = 0;
    for (size_t seen = 0; address && seen < RECORD_MAX_DEPTH; seen++) {
        uint64_t owner =
            minor >= 11 ? read_bytes(reader, address + reader->layout->at[FRAME_OWNER], 1) : 0;
        bool ends_loop = minor == 11 ? owner : owner >= FIRST_C_OWNER;
        if (minor == 11 || !ends_loop)
            array_push(chain, read_frame(reader, address));
        for (; ends_loop && anchored < chain->count; anchored++)
            chain->items[anchored].anchor = minor == 11 ? c_frame : address;
        address = read_field(reader, address, FRAME_CALLER);
        if (minor == 11 && ends_loop) {
            c_frame = read_bytes(reader, c_frame + C_FRAME_CALLER_OFFSET, sizeof c_frame);
            /* They differ for a few instructions as a loop begins. */
            reader->failed |=
                read_bytes(reader, c_frame + C_FRAME_FRAME_OFFSET, sizeof address) != address;
        }
    }
    return !address && !reader->failed && (minor < 11 || anchored == chain->count);
}

bool python_chain_read(const struct python_layout *layout, struct thread_memory *memory,
                       struct python_thread *thread, struct python_chain *chain)
{
    struct chain_reader reader = {layout, memory};
    chain->count = 0;
    if (!thread->state || read_field(&reader, thread->state, THREAD_PTHREAD) != thread->pthread ||
        !innermost_frame(&reader, thread->state)) {
        reader.failed = false;
        struct python_thread found = search_threads(&reader);
        if (reader.failed || !found.state)
            return !reader.failed;
        *thread = found;
    }
    return follow(&reader, thread->state, chain);
}
