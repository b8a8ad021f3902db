/* The bindings that cost a driver most to make again, so that they are made only when they change.
 * For the GL thread. */
#ifndef TP_GPU_BINDINGS_H
#define TP_GPU_BINDINGS_H

#include "gpu/pool.h"

/* Zeros stand for unknown. Objects go by their serials, since GL gives names out again. */
typedef struct {
  GLuint program;
  uint64_t image, attachment;
} TpBindings;

static inline void tp_bind_program(TpBindings *bound, GLuint program) {
  if (bound->program != program) glUseProgram(program);
  bound->program = program;
}

static inline void tp_bind_image(TpBindings *bound, const TpObject *texture) {
  if (bound->image != texture->serial)
    glBindImageTexture(0, texture->name, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA32UI);
  bound->image = texture->serial;
}

/* To the device's own framebuffer. */
static inline void tp_bind_attachment(TpBindings *bound, const TpObject *texture) {
  if (bound->attachment != texture->serial)
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture->name, 0);
  bound->attachment = texture->serial;
}

#endif
