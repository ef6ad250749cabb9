#include "analysis/call_site.h"

#include <string.h>

#include "profile/name_match.h"

/* With more of a library's frames than this under `main`, the library is the program. */
enum { MOST_WRAPPERS = 8 };

bool call_site_is_system(const struct profile *profile, uint32_t function)
{
    static const char *const names[] = {
        "libc.so", "libc-2.",   "libpthread", "librt.",   "libm.so", "libm-2.",     "ld-linux",
        "ld-musl", "libstdc++", "libc++",     "libgcc_s", "[vdso]",  "libgfortran", NULL};
    const struct profile_object *object =
        &profile->objects.items[profile->functions.items[function].object];
    return object->record.kind == OBJECT_KERNEL || name_has_prefix(object->name, names);
}

bool call_site_is_nameless(const struct profile *profile, uint32_t function)
{
    return profile->functions.items[function].name[0] == '[';
}

/* In a static program, libc's functions are in the program's own file. */
static bool has_libc_name(const char *name)
{
    static const char *const prefixes[] = {"__", "_IO_", "pthread_", NULL};
    static const char *const calls[] = {
        "_start",     "accept",   "accept4",       "clock_nanosleep", "clone",
        "clone3",     "connect",  "fcntl",         "fdatasync",       "epoll_pwait",
        "epoll_wait", "flock",    "fsync",         "pause",           "futex_wait",
        "nanosleep",  "poll",     "ppoll",         "pread",           "pwrite",
        "read",       "recv",     "recvfrom",      "recvmsg",         "select",
        "send",       "sem_wait", "sem_timedwait", "sendto",          "sendmsg",
        "sleep",      "syscall",  "usleep",        "start_thread",    "lll_mutex_lock_optimized",
        "wait4",      "waitpid",  "write"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(name, calls[i]) == 0)
            return true;
    /* Fortran names a module's procedure __module_MOD_procedure. */
    return name_has_prefix(name, prefixes) && !strstr(name, "_MOD_");
}

/* Every Python file has a top level of this name, and the first is under the whole program. */
static bool is_top_level(const struct profile_function *function)
{
    return strcmp(function->name, "<module>") == 0;
}

static bool is_runtime(const struct profile *profile, const struct profile_function *function)
{
    static const char *const scopes[] = {
        /* C++ and Rust */
        "std::", "boost::", "absl::", "folly::", "tbb::", "core::", "alloc::", "libc::",
        "parking_lot", "lock_api::", "crossbeam", "tokio::", "mio::", "rayon",
        /* Go */
        "runtime.", "runtime/", "sync.", "syscall.", "internal/", "os.", "os/", "net.", "io.",
        "bufio.", "time.", "golang.org/x/sys/", NULL};
    /* Anyone's package may begin with `io.` or `net.` there. */
    static const char *const java_scopes[] = {"java.",    "javax.",  "jdk.",   "sun.",
                                              "com.sun.", "kotlin.", "scala.", NULL};
    if (strcmp(profile->objects.items[function->object].name, "[java]") == 0)
        return name_has_prefix(function->name, java_scopes);
    static const char *const folders[] = {"/usr/include/", "/rustc/", "/usr/lib/gcc/", "<frozen ",
                                          NULL};
    const char *file = function->file == NO_ID ? "" : profile->files.items[function->file];
    if (name_has_prefix(file, folders) || strstr(file, "/include/c++/") ||
        strstr(file, "/lib/python3") || is_top_level(function))
        return true;
    struct buffer bare = {0};
    function_add_bare_name(&bare, function->name);
    bool is_script = profile->objects.items[function->object].name[0] == '[';
    bool found = name_has_prefix(function->name + (function->name[0] == '<'), scopes) ||
                 name_has_prefix(buffer_text(&bare), scopes) ||
                 (!is_script && has_libc_name(function->name));
    buffer_free(&bare);
    return found;
}

static bool has_no_symbol(const struct profile_function *function)
{
    return strstr(function->name, "+0x");
}

enum call_site_origin call_site_origin(const struct profile *profile, uint32_t function)
{
    static const char *const scripts[] = {"[python]", "[java]", NULL};
    static const char *const libraries[] = {"/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", NULL};
    const struct profile_function *found = &profile->functions.items[function];
    const struct profile_object *object = &profile->objects.items[found->object];
    if (call_site_is_system(profile, function) || call_site_is_nameless(profile, function))
        return ORIGIN_SYSTEM;
    if (is_runtime(profile, found))
        return ORIGIN_RUNTIME;
    if (name_has_prefix(object->name, scripts))
        return ORIGIN_SCRIPT;
    if (name_has_prefix(object->record.path, libraries) && strstr(object->name, ".so"))
        return ORIGIN_LIBRARY;
    return has_no_symbol(found) ? ORIGIN_STRIPPED : ORIGIN_PROGRAM;
}

size_t call_site_of_system_call(const struct profile *profile, const struct function_list *path)
{
    size_t place = path->count - 1;
    if (!call_site_is_system(profile, path->items[place]))
        return place;
    while (place > 0 && call_site_is_system(profile, path->items[place - 1]))
        place--;
    return place;
}

/* Rust and C++20 wait through libc's `syscall`, whose name says nothing. */
size_t call_site_of_wait(const struct profile *profile, const struct function_list *path)
{
    size_t inner = call_site_of_system_call(profile, path), place = inner;
    if (strcmp(function_name(profile, *array_last(path)), "syscall") != 0)
        return inner;
    while (place > 0 && call_site_origin(profile, path->items[place - 1]) == ORIGIN_RUNTIME)
        place--;
    bool has_own_caller =
        place > 0 && call_site_origin(profile, path->items[place - 1]) < ORIGIN_RUNTIME;
    return has_own_caller ? place : inner;
}

uint32_t call_site_caller(const struct profile *profile, const struct function_list *path,
                          size_t place)
{
    uint32_t fallback = NO_ID;
    for (size_t above = place; above-- > 0;) {
        uint32_t function = path->items[above];
        enum call_site_origin origin = call_site_origin(profile, function);
        if (function == path->items[place] || origin == ORIGIN_SYSTEM)
            continue;
        if (origin != ORIGIN_RUNTIME)
            return function;
        fallback = fallback == NO_ID ? function : fallback;
    }
    return fallback;
}

void call_site_callers(const struct profile *profile, const struct function_list *path,
                       size_t place, struct function_list *callers)
{
    enum call_site_origin best = ORIGIN_RUNTIME;
    callers->count = 0;
    for (size_t above = place; above-- > 0;) {
        uint32_t function = path->items[above];
        enum call_site_origin origin = call_site_origin(profile, function);
        bool only_launches = callers->count > MOST_WRAPPERS && best < ORIGIN_RUNTIME &&
                             origin < best && strcmp(function_name(profile, function), "main") == 0;
        if (origin > best || only_launches || function == path->items[place])
            continue;
        if (origin < best)
            callers->count = 0;
        best = origin;
        if (!callers->count || *array_last(callers) != function)
            array_push(callers, function);
    }
}

static struct own_call *own_calls_by_location(const struct profile *profile)
{
    bool *is_system = memory_zeroed(profile->functions.count, sizeof *is_system);
    for (uint32_t id = 0; id < profile->functions.count; id++)
        is_system[id] = call_site_origin(profile, id) >= ORIGIN_RUNTIME;
    struct own_call *calls = memory_zeroed(profile->locations.count, sizeof *calls);
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        calls[id] = (struct own_call){NO_ID, NO_ID, NO_ID};
        for (uint32_t i = 0; i < location->frame_count && calls[id].own == NO_ID; i++) {
            uint32_t function = profile->frames.items[location->first_frame + i].function;
            *(is_system[function] ? &calls[id].call : &calls[id].own) = function;
        }
        calls[id].named = calls[id].own;
    }
    free(is_system);
    return calls;
}

/* Whether `caller` names the work of `function` better, as an exported function does for the
 * stripped ones that it calls. */
static bool names_it_better(const struct profile *profile, uint32_t caller, uint32_t function)
{
    const struct profile_function *outer = &profile->functions.items[caller];
    const struct profile_function *inner = &profile->functions.items[function];
    return outer->object == inner->object && has_no_symbol(inner) && !has_no_symbol(outer) &&
           strcmp(outer->name, "main") != 0;
}

/* With none of the program's functions above it, a call of the C library or the kernel still has a
 * caller if a script's top level made it. Otherwise this is NO_ID. */
static uint32_t calling_top_level(const struct profile *profile, struct profile_stack stack)
{
    if (stack.parent == STACK_EMPTY)
        return NO_ID;
    uint32_t caller = profile_stack_leaf(profile, stack.parent)->function;
    return is_top_level(&profile->functions.items[caller]) &&
                   call_site_is_system(profile, profile_physical_function(profile, stack.location))
               ? caller
               : NO_ID;
}

struct own_call *call_site_own_calls(const struct profile *profile, size_t stack_count)
{
    struct own_call *by_location = own_calls_by_location(profile);
    struct own_call *calls = memory_zeroed(stack_count + 1, sizeof *calls);
    calls[STACK_EMPTY] = (struct own_call){NO_ID, NO_ID, NO_ID};
    for (uint32_t id = STACK_EMPTY + 1; id < stack_count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        struct own_call here = by_location[stack.location], above = calls[stack.parent];
        calls[id] = here;
        if (above.own == NO_ID) {
            above.own = above.named = calling_top_level(profile, stack);
            above.call = NO_ID;
        }
        if (above.own == NO_ID)
            continue;
        bool in_mpi = profile->stack_marks.items[id] & MARK_MPI;
        if (here.own == NO_ID || in_mpi) {
            calls[id] = above;
            if (above.call == NO_ID)
                calls[id].call = profile_physical_function(profile, stack.location);
        } else if (names_it_better(profile, above.named, here.own)) {
            calls[id].named = above.named;
        }
    }
    free(by_location);
    return calls;
}

void call_site_add_name(struct buffer *out, const struct profile *profile, uint32_t function)
{
    static const char *const prefixes[] = {"__GI___libc_", "__GI___", "__GI_", "__libc_",
                                           "___",          "__",      NULL};
    const char *name = function_name(profile, function);
    /* These are reached by a tail call, so the function that the program called is on no stack. */
    static const char *const tail_called[][2] = {{"__new_sem_wait_slow64", "sem_wait"},
                                                 {"__pthread_clockjoin_ex", "pthread_join"}};
    for (size_t i = 0; i < COUNT_OF(tail_called); i++)
        name = strcmp(name, tail_called[i][0]) == 0 ? tail_called[i][1] : name;
    const char *public_name = name_after_prefix(name, prefixes);
    if (call_site_is_nameless(profile, function))
        buffer_add_text(out, name);
    else if (public_name && *public_name && call_site_is_system(profile, function))
        function_add_bare_name(out, public_name);
    else
        function_add_bare_name(out, name);
}
