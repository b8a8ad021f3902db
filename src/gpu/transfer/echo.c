#include "gpu/transfer/echo.h"

#include "gpu/runtime/pacing.h"
#include "gpu/runtime/state.h"

enum {
  MAX_BYTES = 4096,
  /* Ten times what an idle H100 takes. GL promises nothing without a fence, so the wait must end.
   */
  PATIENCE_NS = 200000,
};

/* Odd, so that tags run through every value, and with no pattern that data could share. */
static const uint32_t tag_step = 0x9e3779b1;

static bool open_echo(TpGpu *gpu) {
  static const char zeros[2 * MAX_BYTES];
  TpEcho *echo = &gpu->echo;
  if (echo->buffer) return true;
  GLbitfield flags = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  glGenBuffers(1, &echo->buffer);
  glBindBuffer(GL_COPY_WRITE_BUFFER, echo->buffer);
  (gpu->caps.es ? glBufferStorageEXT : glBufferStorage)(GL_COPY_WRITE_BUFFER, sizeof zeros, zeros,
                                                        flags | GL_CLIENT_STORAGE_BIT);
  echo->words = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, sizeof zeros, flags);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, TP_ECHO_BINDING, echo->buffer);
  if (tp_gl_take_error(gpu) == GL_NO_ERROR && echo->words) return true;
  glDeleteBuffers(1, &echo->buffer);
  echo->buffer = 0;
  return false;
}

uint32_t tp_echo_add(TpLaunch *launch, bool wanted) {
  TpGpu *gpu = launch->gpu;
  /* Buffers may take every storage block. */
  bool possible = gpu->caps.echoes;
  for (int i = 0; i < launch->source_count; i++)
    possible = possible && !launch->sources[i]->object->is_buffer;
  if (!possible) return 0;
  uint32_t tag = 0;
  if (wanted && launch->output->bytes <= MAX_BYTES && open_echo(gpu))
    tag = gpu->echo.tag += tag_step;
  tp_launch_define(launch, "ECHO_BINDING", TP_ECHO_BINDING);
  tp_launch_param(launch, "u_echo_tag", (int32_t)tag);
  return tag;
}

bool tp_echo_read(const TpStorage *storage, void *to) {
  TpGpu *gpu = storage->gpu;
  uint32_t tag = storage->echo_tag, *words = to;
  if (tag == 0 || tag != gpu->echo.tag || tp_storage_status(storage) < 0) return false;
  tp_pacing_flush(gpu);
  int64_t deadline_ns = tp_now_ns() + PATIENCE_NS;
  /* Each word is followed by itself XOR the tag, so the order in which they arrive is no matter. */
  for (int64_t i = 0; i < tp_round_up(storage->bytes, TP_TEXEL_BYTES) / 4;) {
    words[i] = gpu->echo.words[2 * i];
    if ((words[i] ^ gpu->echo.words[2 * i + 1]) == tag)
      i++;
    else if (tp_now_ns() > deadline_ns)
      return false;
  }
  return true;
}
