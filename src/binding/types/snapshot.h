/* The tensors that a function written in Python gets in place of its arguments. Each stand-in, and
 * each view of it, shows the values at the call until the function writes to it or returns. From
 * then on it is a plain view of the argument's cell. */
#ifndef TP_BINDING_TYPES_SNAPSHOT_H
#define TP_BINDING_TYPES_SNAPSHOT_H

#include "binding/base/binding.h"

/* A tensor's part in a snapshot. All is zero if it has none. */
typedef struct {
  TpLink *members; /* the call's stand-ins and their views */
  TpLink link;
  TpCell *live_cell;  /* the argument's, which the tensor will return to; holds a reference */
  PyObject *argument; /* of a stand-in; holds a reference */
  PyObject *stand_in; /* of an argument, while a snapshot is being taken; borrowed */
} SnapshotPart;

typedef struct {
  TpLink members;
  bool has_numpy; /* some argument was of tensorpy.numpy; all stand-ins are plain tensors */
  Py_ssize_t count;
  PyObject *arguments[]; /* with stand-ins for their tensors */
} Snapshot;

Snapshot *tp_snapshot_take(PyObject *const *arguments, Py_ssize_t count);
/* Takes over what the function returned, which may be NULL, and gives it with the arguments in
 * place of their stand-ins. */
PyObject *tp_snapshot_end(Snapshot *snapshot, PyObject *returned);

/* Makes a new view part of whatever snapshot its base is part of. */
void tp_snapshot_share(const SnapshotPart *base, SnapshotPart *view);
/* Returns the tensor to its live cell, with the other members that came from there. */
void tp_snapshot_end_for_write(const SnapshotPart *part);
/* For a tensor that has been disposed. */
void tp_snapshot_leave(SnapshotPart *part);

#endif
