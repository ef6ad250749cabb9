/* sampled_addresses EXP PATH: prints the addresses that an experiment holds in one binary. */
#include <stdio.h>
#include <string.h>

#include "profile/profile.h"

int main(int count, char **words)
{
    if (count != 3) {
        fputs("usage: sampled_addresses EXP PATH\n", stderr);
        return 2;
    }
    struct error error = {0};
    struct profile *profile =
        profile_open(words[1], &(struct profile_options){.without_symbols = true}, NULL, &error);
    if (!profile)
        return error_report(&error, "sampled_addresses");
    array_each (location, &profile->locations)
        if (strcmp(profile->objects.items[location->object].record.path, words[2]) == 0)
            printf("%#jx\n", (uintmax_t)location->address);
    profile_close(profile);
    return 0;
}
