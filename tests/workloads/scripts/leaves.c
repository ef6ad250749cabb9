/* Native leaves for scripts. The kernel names the one that a sample fell in, which tells what the
 * script's frames above it must be. */
#define LEAF(name)                                     \
    int name(int turns);                               \
    int name(int turns)                                \
    {                                                  \
        while (turns--)                                \
            __asm__ volatile("# " #name ::: "memory"); \
        return __LINE__;                               \
    }
LEAF(native_method)
LEAF(native_generator)
LEAF(native_coroutine)
LEAF(native_callback)
