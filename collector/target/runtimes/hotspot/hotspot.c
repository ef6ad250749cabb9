/* Turns the places that the steps have noted into Java frames, and says what the JVM is doing. */
#include "target/runtimes/hotspot/hotspot.h"

#include <errno.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "target/runtimes/hotspot/frames.h"

#define TABLES "gHotSpotVMStructs"
#define COLLECTING "[garbage collection]"
#define COMPILING "[JIT compilation]"
enum { MAX_KEPT_BYTES = 32 << 20, MAX_THREADS = 4096 };

/* The JVM's own threads, by how their names begin. */
static const struct {
    const char *prefix, *work;
} services[] = {
    {"GC Thread", COLLECTING},  {"G1 ", COLLECTING},
    {"ZWorker", COLLECTING},    {"ZDriver", COLLECTING},
    {"ZDirector", COLLECTING},  {"XWorker", COLLECTING},
    {"XDriver", COLLECTING},    {"XDirector", COLLECTING},
    {"Shenandoah", COLLECTING}, {"VM Thread", "[GC or VM operation]"},
    {"C1 Compiler", COMPILING}, {"C2 Compiler", COMPILING},
    {"JVMCI", COMPILING},       {"Sweeper thread", COMPILING},
};

struct hotspot {
    struct runtime runtime;
    struct vm_structs vm;
    struct code_blobs blobs;
    const struct module *libjvm;
    bool between_walks;
    struct id_map thread_services; /* by tid */
};

static size_t read_process(void *tid, uint64_t address, void *out, size_t length)
{
    return proc_read_memory(*(int32_t *)tid, address, out, length);
}

static struct runtime *open_hotspot(const struct exports *binary, int32_t tid, struct error *error)
{
    struct module memory = {read_process, &tid};
    struct vm_structs vm = {&memory};
    uint64_t tables = exports_find(binary, TABLES).address;
    errno = 0;
    if (!vm_number(&vm, tables, sizeof tables) && errno) {
        if (errno == EPERM || errno == EACCES)
            error_set(error, "Java methods have no names, since this user may not read the JVM's "
                             "memory; launch it with `hotspan record`, or attach with sudo");
        return NULL;
    }
    /* A JVM that ends meanwhile is not one of an unknown kind. */
    struct error unknown = {0};
    if (!vm_structs_read(&vm, binary, &unknown)) {
        if (vm_number(&vm, tables, sizeof tables))
            *error = unknown;
        return NULL;
    }
    struct hotspot *jvm = memory_zeroed(1, sizeof *jvm);
    *jvm = (struct hotspot){{&hotspot_runtime}, vm, .libjvm = binary->module, true};
    code_blobs_init(&jvm->blobs, &jvm->vm);
    jvm->vm.memory = NULL; /* each step brings it */
    return &jvm->runtime;
}

static void destroy(struct runtime *runtime)
{
    struct hotspot *jvm = (struct hotspot *)runtime;
    code_blobs_clear(&jvm->blobs);
    id_map_free(&jvm->thread_services);
    free(jvm);
}

static enum unwind_verdict step(struct runtime *runtime, struct unwind_cursor *at)
{
    struct hotspot *jvm = (struct hotspot *)runtime;
    if (jvm->between_walks) {
        if (jvm->blobs.methods.kept_bytes > MAX_KEPT_BYTES)
            code_blobs_clear(&jvm->blobs);
        jvm->blobs.methods.now_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    }
    jvm->between_walks = false;
    jvm->vm.memory = at->frame->region->module;
    return java_frames_step(&jvm->blobs, at);
}

static bool is_in_libjvm(const struct hotspot *jvm, const struct unwind_frame *frame)
{
    return frame->region && frame->region->module == jvm->libjvm;
}

/* A thread names itself once it has started, so a name that tells nothing is not remembered. */
static const char *service_of(struct hotspot *jvm, int32_t tid)
{
    uint32_t service = id_map_get(&jvm->thread_services, (uint32_t)tid);
    char *name = service == NO_ID ? proc_read(tid, "comm") : NULL;
    for (uint32_t i = 0; name && i < COUNT_OF(services); i++)
        if (strncmp(name, services[i].prefix, strlen(services[i].prefix)) == 0)
            service = i;
    if (jvm->thread_services.entries.count == MAX_THREADS)
        id_map_clear(&jvm->thread_services);
    if (name && service != NO_ID)
        id_map_put(&jvm->thread_services, (uint32_t)tid, service);
    free(name);
    return service == NO_ID ? NULL : services[service].work;
}

/* A thread that waits for its next task is doing none of that work. */
static void add_service(struct hotspot *jvm, const struct runtime_walk *walk,
                        struct script_stack *stack)
{
    uint32_t outermost = walk->depth;
    while (outermost && !is_in_libjvm(jvm, &walk->frames[outermost - 1]))
        outermost--;
    if (!outermost || (walk->in_kernel && !is_in_libjvm(jvm, walk->frames)))
        return;
    const char *work = service_of(jvm, walk->thread.tid);
    if (work) {
        array_push(&stack->frames, (struct script_frame){work, .native = outermost - 1});
        stack->own_native_frames = outermost;
    }
}

/* `first` is the innermost frame in the code cache. */
static void add_wait(const struct hotspot *jvm, const struct runtime_walk *walk, uint32_t first,
                     struct script_stack *stack)
{
    enum blob_kind kind = java_frame_kind(&walk->frames[first]);
    uint32_t place = java_frame_place(&walk->frames[first]);
    if (!first || !is_in_libjvm(jvm, &walk->frames[first - 1]))
        return;
    if (kind == BLOB_INTERPRETER && place != NO_ID &&
        jvm->blobs.methods.places.items[place].takes_monitor)
        kind = BLOB_MONITOR;
    if (kind != BLOB_MONITOR && kind != BLOB_SAFEPOINT)
        return;
    const char *name = kind == BLOB_MONITOR ? "[monitor enter]" : "[safepoint]";
    array_push(&stack->frames, (struct script_frame){name, .native = first});
    stack->own_native_frames = first;
}

static void walk_java(struct runtime *runtime, const struct runtime_walk *walk,
                      struct script_stack *stack)
{
    struct hotspot *jvm = (struct hotspot *)runtime;
    const struct java_methods *methods = &jvm->blobs.methods;
    uint32_t first = 0;
    jvm->between_walks = true;
    while (first < walk->depth && !walk->frames[first].note)
        first++;
    if (first == walk->depth) {
        add_service(jvm, walk, stack);
        return;
    }
    add_wait(jvm, walk, first, stack);
    for (uint32_t i = first; i < walk->depth; i++)
        for (uint32_t id = java_frame_place(&walk->frames[i]); id != NO_ID;
             id = methods->places.items[id].caller) {
            const struct java_place *place = &methods->places.items[id];
            const struct java_method *method = &methods->methods.items[place->method];
            if (method->name)
                array_push(&stack->frames,
                           (struct script_frame){method->name, method->file, method->first_line,
                                                 place->line, i});
        }
    if (!stack->frames.count && !walk->whole)
        array_push(&stack->frames, (struct script_frame){.native = first});
}

const struct runtime_type hotspot_runtime = {"[java]",  TABLES,      open_hotspot, destroy,
                                             walk_java, "libjvm.so", step};
