/* Small, and yet with inlining, cold code, a stub, a realigned frame and one of variable size. */
int elsewhere(void *bytes);
int start(int count);

static inline int mix(int value)
{
    if (__builtin_expect(value < 0, 0))
        __builtin_trap();
    return elsewhere(&value) * 3;
}

__attribute__((noinline)) static int realigned(int count)
{
    _Alignas(64) char bytes[64];
    return elsewhere(bytes) + elsewhere(__builtin_alloca((unsigned)count)) + mix(count);
}

int start(int count)
{
    int sum = 0;
    while (count--)
        sum += mix(sum) + realigned(count);
    return sum;
}
