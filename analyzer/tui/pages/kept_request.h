/* A view's request with its own copy of every string, for a page to build from again and again. */
#pragma once

#include "base/string_pool.h"
#include "views/view.h"

struct kept_request {
    struct view_request request;
    struct string_pool strings;
};

struct kept_request kept_request_from(const struct view_request *request);
void kept_request_free(struct kept_request *kept);
