/* The plain formats: those whose channels are each one element of some dtype. */
#include "gpu/interop/gl/state.h"

#define BY_CHANNELS(suffix) {GL_R##suffix, GL_RG##suffix, GL_RGB##suffix, GL_RGBA##suffix}

static const struct {
  GLenum type, plain[4], normalized[4];
} formats[TP_DTYPE_COUNT + 1] = {
    [TP_INT8] = {GL_BYTE, BY_CHANNELS(8I), BY_CHANNELS(8_SNORM)},
    [TP_INT16] = {GL_SHORT, BY_CHANNELS(16I), BY_CHANNELS(16_SNORM)},
    [TP_INT32] = {GL_INT, BY_CHANNELS(32I)},
    [TP_UINT8] = {GL_UNSIGNED_BYTE, BY_CHANNELS(8UI), BY_CHANNELS(8)},
    [TP_UINT16] = {GL_UNSIGNED_SHORT, BY_CHANNELS(16UI), BY_CHANNELS(16)},
    [TP_UINT32] = {GL_UNSIGNED_INT, BY_CHANNELS(32UI)},
    [TP_FLOAT16] = {GL_HALF_FLOAT, BY_CHANNELS(16F)},
    [TP_FLOAT32] = {GL_FLOAT, BY_CHANNELS(32F)},
};

TpPixelFormat tp_pixel_format(TpDType dtype, int channels, bool normalized) {
  static const GLenum sampled[] = {GL_RED, GL_RG, GL_RGB, GL_RGBA};
  static const GLenum integer[] = {GL_RED_INTEGER, GL_RG_INTEGER, GL_RGB_INTEGER, GL_RGBA_INTEGER};
  bool is_integer = !normalized && dtype != TP_FLOAT16 && dtype != TP_FLOAT32;
  return (TpPixelFormat){
      (normalized ? formats[dtype].normalized : formats[dtype].plain)[channels - 1],
      (is_integer ? integer : sampled)[channels - 1], formats[dtype].type};
}

static TpChannelType channel_type(TpDType dtype, bool normalized) {
  if (tp_dtype_is(dtype, TP_KIND_FLOAT)) return TP_CHANNEL_FLOAT;
  if (tp_dtype_is(dtype, TP_KIND_SIGNED)) return normalized ? TP_CHANNEL_SNORM : TP_CHANNEL_INT;
  return normalized ? TP_CHANNEL_UNORM : TP_CHANNEL_UINT;
}

bool tp_describe_plain_format(GLenum internal_format, TpSharedInfo *info) {
  for (TpDType dtype = 0; internal_format && dtype < TP_DTYPE_COUNT; dtype++) {
    for (int last = 0; last < 4; last++) {
      bool normalized = formats[dtype].normalized[last] == internal_format;
      if (!normalized && formats[dtype].plain[last] != internal_format) continue;
      info->channels = last + 1;
      info->bits = 8 * tp_dtype_size(dtype);
      info->type = channel_type(dtype, normalized);
      return true;
    }
  }
  return false;
}
