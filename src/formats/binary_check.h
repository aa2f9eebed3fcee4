/* Whether a file that is opened long after the run is the one that ran. */
#pragma once

#include "model/profile.h"
#include "symbols/binary.h"

/* For a profile by instruction that has no build id for the object: whether the instructions that
 * ran lie in the binary's code, and in functions of the names that the profile gives them. */
bool binary_fits_profile(struct binary *b, const struct profile *p, object_id object);
