// The calls of chain.c, through overloads, an anonymous namespace and a class template.
#include <cstdlib>

namespace shop
{
template <typename T> struct Mixer {
    T value;

    __attribute__((always_inline)) void mix(T step)
    {
        value = (value ^ value >> 7) * 6364136223846793005UL + step;
    }

    __attribute__((noinline)) T inner(T rounds)
    {
        while (rounds--)
            mix(12345);
        return value;
    }
};

namespace
{
__attribute__((noinline)) unsigned long middle(unsigned long rounds)
{
    return Mixer<unsigned long>{1}.inner(rounds) + 1;
}
} // namespace

__attribute__((noinline)) unsigned long outer(unsigned long rounds)
{
    return middle(rounds) * 3;
}

__attribute__((noinline)) unsigned long outer(const char *rounds)
{
    return outer(std::strtoul(rounds, nullptr, 10)) + 5;
}
} // namespace shop

int main(int count, char **words)
{
    return shop::outer(count > 1 ? words[1] : "1") == 0;
}
