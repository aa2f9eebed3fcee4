/* VALGRIND_MONITOR_COMMAND: the commands of Valgrind's gdb server, as the program gives them. */
#pragma once

#include "engine/runtime/thread.h"

/* False if it is no command that can be carried out. */
bool monitor_obey(struct thread *t, const char *line);
