#include "binding/dispatch/apply.h"

#include "binding/dispatch/cast.h"
#include "binding/dispatch/forwarding.h"
#include "binding/dispatch/gradients/recording.h"
#include "binding/dispatch/host_work.h"

enum { MAX_LOADED_OPERANDS = 4 };

/* The messages that have been given as warnings. */
static PyObject *announced;

static int warn_once(PyObject *cause) {
  int is_known = PySet_Contains(announced, cause);
  if (is_known) return is_known < 0 ? -1 : 0;
  if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%U, so it runs in NumPy on the host", cause) < 0)
    return -1;
  return PySet_Add(announced, cause);
}

/* Returns 0 if the work may go to the host. */
static int announce_fallback(Call *call, Obstacle obstacle, bool host_can) {
  TpPolicy policy = call->flags.host_fallback;
  if (host_can && policy == TP_POLICY_ALLOW) return 0;
  PyObject *cause =
      obstacle.kind == DEVICE_LACKS
          ? PyUnicode_FromFormat("%s: %R cannot %s%s", call->op, call->device, obstacle.what,
                                 obstacle.advice ? obstacle.advice : "")
          : PyUnicode_FromFormat("%s: tensorpy has no GPU version of this %s%s", call->op,
                                 obstacle.what ? "for " : "call",
                                 obstacle.what ? obstacle.what : "");
  if (!cause) return -1;
  int status = -1;
  if (host_can && policy == TP_POLICY_WARN)
    status = warn_once(cause);
  else
    PyErr_Format(PyExc_NotImplementedError, "%U, and %s", cause,
                 host_can ? "host_fallback is 'raise'" : "NumPy has no equivalent");
  Py_DECREF(cause);
  return status;
}

static bool runs_on_host(const Primitive *primitive) {
  return primitive->numpy || primitive->write_on_host;
}

static TpNode *try_on_device(const TpCall *call, const Application *application) {
  TpCell *target = application->target;
  if (target && tp_graph_reinterpret(call, target, application->signature.result) < 0) return NULL;
  return tp_primitives[application->primitive].on_device(call, application);
}

static TpNode *run_on_device(Call *call, const Application *application) {
  TpNode *node = NULL;
  do node = tp_checked(try_on_device(&call->engine, application));
  while (!node && tp_device_recover_memory(call->device));
  return node;
}

/* NumPy stores every value. */
static int check_sizes(const Call *call, const Application *application) {
  int status = application->shape ? tp_view_check_size(application->shape, call->op) : 0;
  for (int i = 0; i < application->operand_count && status == 0; i++)
    status = tp_view_check_size(&application->operands[i].view, call->op);
  return status < 0 ? tp_raise_status() : 0;
}

static TpNode *run(Call *call, const Application *application, bool is_forwarded) {
  const Primitive *primitive = &tp_primitives[application->primitive];
  if (!is_forwarded) {
    Obstacle obstacle;
    if (tp_find_obstacle(call, application, &obstacle) < 0) return NULL;
    if (obstacle.kind == NO_OBSTACLE) return run_on_device(call, application);
    if (announce_fallback(call, obstacle, runs_on_host(primitive)) < 0) return NULL;
  }
  if (check_sizes(call, application) < 0) return NULL;
  return tp_apply_on_host(call, application);
}

static TpNode *place_and_run(Call *call, const Application *application) {
  Placement placement = {.on_host = false, .credit = -1};
  if (runs_on_host(&tp_primitives[application->primitive]) &&
      tp_forwarding_place(call, application, &placement) < 0)
    return NULL;
  TpNode *node = run(call, application, placement.on_host);
  if (node && placement.credit >= 0) node->credit = placement.credit;
  return node;
}

TpNode *tp_apply(Call *call, const Application *application) {
  return tp_records_gradients() ? tp_apply_recorded(call, application, place_and_run)
                                : place_and_run(call, application);
}

int tp_apply_write(Call *call, const Application *application) {
  /* Another thread may dispose of the tensor while this one waits. */
  TpCell *cell = tp_cell_retain(application->target);
  TpNode *node = tp_apply(call, application);
  int status = node ? 0 : -1;
  if (tp_capture) tp_capture_note_write(cell);
  tp_node_release(node);
  tp_cell_release(cell);
  return status;
}

TpNode *tp_apply_sum(Call *call, Application application) {
  if (application.signature.operands != TP_FLOAT16) return tp_apply(call, &application);
  application.signature = (TpSignature){TP_FLOAT32, TP_FLOAT32};
  TpValue sums = {tp_apply(call, &application), tp_view_dense(application.shape)};
  TpNode *narrow = sums.node ? tp_cast(call, &sums, TP_FLOAT16) : NULL;
  tp_value_clear(&sums);
  return narrow;
}

PyObject *tp_call_op(const char *name, PyObject *const *objects, Application application,
                     OpBody *body) {
  assert(application.operand_count <= MAX_LOADED_OPERANDS);
  Call call;
  TpValue operands[MAX_LOADED_OPERANDS];
  PyObject *result = NULL;
  int loaded = 0;
  int status = tp_call_begin(&call, name, objects, application.operand_count);
  for (; status == 0 && loaded < application.operand_count; loaded++)
    status = tp_value_from_object(&call, objects[loaded], &operands[loaded]);
  if (status == 0 && loaded > 0) {
    TpView shape = operands[0].view;
    TpDType dtype = tp_value_dtype(operands);
    application.operands = operands;
    application.signature = (TpSignature){dtype, dtype};
    application.shape = &shape;
    result = tp_call_result(
        &call, body ? body(&call, &application, &shape) : tp_apply(&call, &application), &shape);
  }
  for (int i = 0; i < loaded; i++) tp_value_clear(&operands[i]);
  return tp_call_end(&call, result);
}

/* For the package */

static PyObject *can_apply(PyObject *module, PyObject *args) {
  const char *name = NULL;
  TensorObject *tensor = NULL;
  if (!PyArg_ParseTuple(args, "sO!:can_apply", &name, tp_binding.tensor_type, &tensor) ||
      tp_tensor_check(name, tensor) < 0)
    return NULL;
  PrimitiveId id = 0;
  while (id < TP_PRIMITIVE_COUNT && strcmp(tp_primitives[id].name, name) != 0) id++;
  if (id == TP_PRIMITIVE_COUNT)
    return PyErr_Format(PyExc_ValueError, "can_apply: there is no primitive %s", name);
  Call call = {name, tensor->device, tp_flags_current()};
  if (tp_graph_reinterpret(&(TpCall){&tensor->device->graph}, tensor->cell, tensor->dtype) < 0)
    return tp_raise();
  TpValue operand = {tensor->cell->node, tensor->view};
  Application application = {id, &operand, 1, {tensor->dtype, tensor->dtype}};
  if (!call.device->graph.gpu ||
      tp_is_small_host_value(&call, operand.node, tp_view_size(&operand.view)))
    return PyBool_FromLong(runs_on_host(&tp_primitives[id]));
  Obstacle obstacle;
  int status = tp_find_obstacle(&call, &application, &obstacle);
  return status < 0 ? NULL : PyBool_FromLong(obstacle.kind == NO_OBSTACLE);
}

static int allow_host(Call *call, PyObject *const *tensors, Py_ssize_t count) {
  bool are_small = true;
  for (Py_ssize_t i = 0; i < count; i++) {
    if (!tp_is_tensor(tensors[i])) continue;
    const TensorObject *tensor = (TensorObject *)tensors[i];
    int is_tracked = tp_tensor_check(call->op, tensor) < 0 ? -1 : tp_is_tracked(tensor);
    if (is_tracked > 0)
      PyErr_Format(PyExc_NotImplementedError,
                   "%s: runs in NumPy on the host and has no gradient; give it one with "
                   "custom_vjp, or pass stop_gradient(x)",
                   call->op);
    if (is_tracked) return -1;
    are_small =
        are_small && tp_is_small_host_value(call, tensor->cell->node, tp_view_count(&tensor->view));
  }
  if (call->device->graph.gpu && !are_small &&
      announce_fallback(call, (Obstacle){TENSORPY_LACKS}, true) < 0)
    return -1;
  tp_profile_count(call->engine.profile, TP_COUNTER_HOST_OPS, 1);
  return 0;
}

static PyObject *use_host(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  const char *op = count >= 1 ? PyUnicode_AsUTF8(args[0]) : NULL;
  if (!op) return PyErr_Format(PyExc_TypeError, "use_host: needs the name of an op");
  Call call;
  bool allowed = tp_call_begin(&call, op, args + 1, count - 1) == 0 &&
                 allow_host(&call, args + 1, count - 1) == 0;
  return tp_call_end(&call, allowed ? Py_NewRef(Py_None) : NULL);
}

static PyMethodDef functions[] = {
    {"can_apply", can_apply, METH_VARARGS,
     "can_apply(primitive, x, /)\n--\n\nWhether the primitive runs where x belongs, with no "
     "fallback. For functions that have another way."},
    {"use_host", TP_METHOD(use_host), METH_FASTCALL,
     "use_host(op, /, *tensors)\n--\n\nCount a function that tensorpy lacks and is about to run in "
     "NumPy, and announce it as host_fallback says, unless its inputs are small enough to be "
     "forwarded."},
    {0},
};

int tp_apply_setup(PyObject *module) {
  announced = PySet_New(NULL);
  return announced ? PyModule_AddFunctions(module, functions) : -1;
}
