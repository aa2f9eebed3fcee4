/* The release of Valgrind whose defaults, layouts and scripts the drop-ins follow. */
#pragma once

#define VALGRIND_RELEASE "3.27.1"
