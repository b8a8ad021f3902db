#include "gpu/memory/reduction_scratch.h"

#include "gpu/runtime/loss.h"

TpObject *tp_reduction_scratch_take(TpReductionScratch *scratch) {
  static const char zeros[(TP_MAX_ONE_KERNEL_GROUPS + 1) * TP_TEXEL_BYTES];
  TpObject *buffer = &scratch->buffers[scratch->next];
  scratch->next = (scratch->next + 1) % TP_REDUCTION_SCRATCH_BUFFERS;
  if (buffer->name) return buffer;
  glGenBuffers(1, &buffer->name);
  glBindBuffer(GL_COPY_WRITE_BUFFER, buffer->name);
  glBufferData(GL_COPY_WRITE_BUFFER, sizeof zeros, zeros, GL_STATIC_COPY);
  if (tp_gl_check("making a reduction's scratch") == 0) return buffer;
  tp_reduction_scratch_clear(scratch);
  return NULL;
}

void tp_reduction_scratch_clear(TpReductionScratch *scratch) {
  for (int i = 0; i < TP_REDUCTION_SCRATCH_BUFFERS; i++)
    glDeleteBuffers(1, &scratch->buffers[i].name);
  *scratch = (TpReductionScratch){0};
}
