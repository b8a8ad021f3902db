#include "gpu/platform/group_marker.h"

#include <stdio.h>
#include <string.h>

void tp_group_marker_create(TpGroupMarker *marker) {
  const char *text = marker->text;
  snprintf(marker->text, sizeof marker->text, "// tensorpy %p %lld", (void *)marker,
           (long long)tp_now_ns());
  marker->shader = glCreateShader(GL_VERTEX_SHADER);
  glShaderSource(marker->shader, 1, &text, NULL);
  /* libepoxy looks a function up at its first call, and would abort if that came in a caller's
   * context that is too old to have it. */
  glIsShader(marker->shader);
}

bool tp_group_marker_is_visible(const TpGroupMarker *marker) {
  if (!glIsShader(marker->shader)) return false;
  char text[sizeof marker->text] = "";
  glGetShaderSource(marker->shader, sizeof text, NULL, text);
  return strcmp(text, marker->text) == 0;
}

void tp_group_marker_delete(const TpGroupMarker *marker) { glDeleteShader(marker->shader); }
