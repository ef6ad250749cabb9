#include "experiment/labels/label_set.h"

#include <string.h>

#include "base/suggestion.h"

const struct label *label_set_find(const struct label_set *labels, const char *name)
{
    array_each (label, labels)
        if (label_name_equals(label->name, name))
            return label;
    return NULL;
}

const struct label *label_set_require(const struct label_set *labels, const char *name,
                                      struct error *error)
{
    const struct label *found = label_set_find(labels, name);
    if (found)
        return found;
    struct suggestion suggestion = {.typed = name};
    array_each (label, labels)
        suggestion_offer(&suggestion, label->name);
    error_set(error, "there is no label \"%.200s\"", name);
    if (!labels->count)
        error_append(error, "; the experiment has no labels yet");
    else if (!suggestion.best)
        error_append(error, "; `er_label --list` shows those that exist");
    suggestion_append(&suggestion, error);
    return NULL;
}
