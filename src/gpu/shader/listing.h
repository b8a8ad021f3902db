/* The print_shaders flag. */
#ifndef TP_GPU_SHADER_LISTING_H
#define TP_GPU_SHADER_LISTING_H

#include "gpu/api/device.h"

/* Writes a shader to stderr, with the line numbers that drivers' messages use. */
void tp_listing_print(const char *kernel, const char *source);

#endif
