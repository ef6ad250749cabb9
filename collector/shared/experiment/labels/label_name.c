#include "experiment/labels/label_name.h"

static int folded(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool label_name_is_valid(const char *name)
{
    for (const char *next = name; *next; next++) {
        int letter = folded(*next);
        if (!(letter >= 'a' && letter <= 'z') && !(letter >= '0' && letter <= '9') && letter != '_')
            return false;
    }
    return *name != '\0';
}

bool label_name_check(const char *name, struct error *error)
{
    return label_name_is_valid(name) ||
           error_malformed(
               error, "\"%.200s\" cannot name a label; use letters, digits and underscores", name);
}

bool label_name_equals(const char *name, const char *other)
{
    for (; folded(*name) == folded(*other); name++, other++)
        if (!*name)
            return true;
    return false;
}

uint64_t label_name_hash(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++) {
        hash = (hash ^ (uint8_t)folded(*name)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}
