#include "gpu/memory/reduction_scratch.h"

#include "gpu/runtime/loss.h"

TpObject *tp_meetings_take(TpMeetings *meetings) {
  static const char zeros[(TP_MAX_MEETING_GROUPS + 1) * TP_TEXEL_BYTES];
  TpObject *room = &meetings->rooms[meetings->next];
  meetings->next = (meetings->next + 1) % TP_MEETING_ROOMS;
  if (room->name) return room;
  glGenBuffers(1, &room->name);
  glBindBuffer(GL_COPY_WRITE_BUFFER, room->name);
  glBufferData(GL_COPY_WRITE_BUFFER, sizeof zeros, zeros, GL_STATIC_COPY);
  if (tp_gl_check("making room for a reduction") == 0) return room;
  tp_meetings_clear(meetings);
  return NULL;
}

void tp_meetings_clear(TpMeetings *meetings) {
  for (int i = 0; i < TP_MEETING_ROOMS; i++) glDeleteBuffers(1, &meetings->rooms[i].name);
  *meetings = (TpMeetings){0};
}
