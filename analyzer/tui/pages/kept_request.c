#include "tui/pages/kept_request.h"

struct kept_request kept_request_from(const struct view_request *request)
{
    struct kept_request kept = {*request};
    const char **texts[] = {
        &kept.request.function, &kept.request.label,           &kept.request.slow,
        &kept.request.base,     &kept.request.base_experiment, &kept.request.sort};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i])
            *texts[i] = string_pool_keep(&kept.strings, *texts[i]);
    kept.request.base_profile = NULL;
    return kept;
}

void kept_request_free(struct kept_request *kept)
{
    string_pool_free(&kept->strings);
}
