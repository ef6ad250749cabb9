/* The HotSpot JVM of JDK 17 and later. */
#pragma once

#include "target/runtimes/runtime.h"

extern const struct runtime_type hotspot_runtime;
