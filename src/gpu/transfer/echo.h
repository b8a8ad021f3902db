/* A tiny result that is about to be read is also stored in mapped memory by the kernel that makes
 * it. Watching for it there is several microseconds quicker than any read or fence. For the GL
 * thread. */
#ifndef TP_GPU_TRANSFER_ECHO_H
#define TP_GPU_TRANSFER_ECHO_H

#include "gpu/shader/launch.h"

/* Above those of a launch's output, sources and meeting. */
enum { TP_ECHO_BINDING = TP_MAX_SOURCES + 2 };

typedef struct {
  GLuint buffer; /* made when first wanted, and bound from then on */
  _Atomic uint32_t *words;
  uint32_t tag; /* of the latest echo */
} TpEcho;

/* Comes after the sources of a launch of tp_launch_texels(). The shader is the same whether or not
 * the echo is wanted. Returns the tag for the output once the launch has run, or 0. */
uint32_t tp_echo_add(TpLaunch *launch, bool wanted);
/* Copies the storage's bytes, in whole texels, if they have an echo and it comes soon. */
bool tp_echo_read(const TpStorage *storage, void *to);

#endif
