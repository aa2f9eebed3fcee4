/* The translations of an unloaded library stay, since it often comes back to the same place. Each
 * fragment faults meanwhile, and a thread that strays into one has all translations recycled. */
#pragma once

#include "engine/translate/code_cache.h"

/* `code` is where the translation of this trusted fragment of the object starts. */
void unload_note_fragment(struct mapped_object *object, struct fragment *fragment,
                          const uint8_t *code);
void unload_close_fragments(struct mapped_object *object);
void unload_open_fragments(struct mapped_object *object);
void unload_forget_fragments(struct mapped_object *object);
