/* A build starts the same compiler over and over. So an image that ends may save its translations
 * in the session, and later images of that program start with them, as a forked child would.
 *
 * What is saved is plain memory: the code cache, the heap and `struct carried`. It is
 * put back at the same addresses, and the program's files are mapped where they were. */
#pragma once

#include <stdbool.h>

/* Comes before any use of the heap. False if the image starts cold. */
bool warm_start_take(int session_fd);
/* With all other threads stopped, before the image ends. */
void warm_start_offer(void);
