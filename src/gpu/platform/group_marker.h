/* Recognising a share group. GL cannot say which group a context is in, so the group gets a shader
 * object with a unique text, which only its contexts can find. */
#ifndef TP_GPU_PLATFORM_GROUP_MARKER_H
#define TP_GPU_PLATFORM_GROUP_MARKER_H

#include <epoxy/gl.h>

#include "core/util.h"

typedef struct {
  GLuint shader;
  char text[64];
} TpGroupMarker;

/* These need a current context. */
void tp_group_marker_create(TpGroupMarker *marker);
bool tp_group_marker_is_visible(const TpGroupMarker *marker);
void tp_group_marker_delete(const TpGroupMarker *marker);

#endif
