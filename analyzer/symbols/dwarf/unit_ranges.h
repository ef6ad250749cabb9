/* The addresses that an entry covers, in any of DWARF's ways of stating them. */
#pragma once

#include "symbols/dwarf/unit.h"

/* Adds them to `ranges`, leaving out code that the linker discarded. */
void unit_add_ranges(struct unit *unit, const struct die *die, struct address_ranges *ranges);
