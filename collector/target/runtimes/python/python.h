/* CPython 3.9 to 3.15. */
#pragma once

#include "target/runtimes/runtime.h"

extern const struct runtime_type python_runtime;
