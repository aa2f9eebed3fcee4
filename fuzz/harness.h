/* What the fuzz targets share. */
#pragma once

#include "formats/reader.h"
#include "symbols/binary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What opens the binaries that an input names. With NULL, as at first, none can be opened. */
extern struct binary *(*fuzz_open_binary)(const char *path, struct error *err);

/* A path that holds these bytes until the next call. */
const char *fuzz_file(const void *data, size_t size);

/* Gives the bytes to one format's reader if its probe takes them. A profile that comes of them is
 * analysed, written in every format and read back; the process aborts if a total changes. */
void fuzz_format(format_probe *probe, format_reader *read, const void *data, size_t size);
