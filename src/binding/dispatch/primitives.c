#include "binding/dispatch/primitives.h"

#include "binding/dispatch/numpy_path.h"

/* Running each primitive on the graph */

static TpNode *cast(const TpCall *call, const Application *application) {
  return tp_graph_cast(call, application->operands, application->signature.result);
}

static TpNode *bitcast(const TpCall *call, const Application *application) {
  return tp_graph_bitcast(call, application->operands, application->signature.result);
}

static void broadcast_operands(const Application *application, TpValue *operands) {
  for (int i = 0; i < application->operand_count; i++) {
    operands[i] = application->operands[i];
    tp_view_broadcast(&operands[i].view, application->shape);
  }
}

static TpNode *map(const TpCall *call, const Application *application) {
  TpValue operands[TP_MAX_ARITY];
  broadcast_operands(application, operands);
  return tp_graph_map(call, application->op, application->signature, operands,
                      application->operand_count);
}

static TpNode *custom(const TpCall *call, const Application *application) {
  TpValue operands[TP_MAX_CUSTOM_ARITY];
  broadcast_operands(application, operands);
  return tp_graph_custom(call, application->custom, operands);
}

static TpNode *concat(const TpCall *call, const Application *application) {
  return tp_graph_concat(call, application->operands, application->operand_count,
                         application->concat.axis, application->signature.result);
}

static TpNode *reduce(const TpCall *call, const Application *application) {
  return tp_graph_reduce(call, application->reduce.reduction, application->operands,
                         application->signature.operands, application->reduce.axes);
}

static TpNode *scan(const TpCall *call, const Application *application) {
  return tp_graph_scan(call, application->op, application->operands, application->scan.axis);
}

static TpNode *sort(const TpCall *call, const Application *application) {
  return tp_graph_sort(call, application->operands, application->sort.descending,
                       application->sort.gives_positions);
}

static TpNode *select_ranks(const TpCall *call, const Application *application) {
  return tp_graph_select(call, &application->operands[0], application->signature.operands,
                         &application->operands[1], application->select.descending,
                         application->select.kept);
}

static TpNode *search(const TpCall *call, const Application *application) {
  return tp_graph_search(call, &application->operands[0], &application->operands[1],
                         application->search.after_equals);
}

static TpNode *pack_flags(const TpCall *call, const Application *application) {
  return tp_graph_pack_flags(call, application->operands);
}

static TpNode *compact(const TpCall *call, const Application *application) {
  return tp_graph_compact(call, &application->operands[0], &application->operands[1],
                          application->compact.total);
}

static TpNode *matmul(const TpCall *call, const Application *application) {
  return tp_graph_matmul(call, application->operands, application->signature.operands);
}

static TpNode *convolve(const TpCall *call, const Application *application) {
  return tp_graph_convolve(call, application->operands, application->signature.operands,
                           application->convolve.groups, &application->convolve.windows);
}

static TpNode *factorise(const TpCall *call, const Application *application) {
  return tp_graph_factorise(call, application->factorise.method, application->operands,
                            application->operand_count > 1 ? &application->operands[1] : NULL,
                            tp_view_count(application->shape));
}

static TpNode *normalise(const TpCall *call, const Application *application) {
  return tp_graph_normalise(call, application->normalise.op, application->operands,
                            application->normalise.epsilon,
                            application->operand_count > 1 ? &application->operands[1] : NULL);
}

static TpNode *attend(const TpCall *call, const Application *application) {
  return tp_graph_attend(call, application->operands,
                         application->operand_count > 3 ? &application->operands[3] : NULL,
                         application->attend.scale, application->attend.last_seen,
                         tp_view_count(application->shape));
}

static TpNode *fourier(const TpCall *call, const Application *application) {
  return tp_graph_fourier(call, application->operands, application->fourier.plan);
}

static TpNode *image(const TpCall *call, const Application *application) {
  return tp_graph_image(call, application->operands, application->operand_count,
                        application->image.work, application->signature.result,
                        tp_view_count(application->shape));
}

static TpNode *gather(const TpCall *call, const Application *application) {
  return tp_graph_gather(call, &application->operands[0], &application->operands[1]);
}

static TpNode *tally(const TpCall *call, const Application *application) {
  return tp_graph_tally(call, application->tally.kind, application->operands,
                        application->operand_count > 1 ? &application->operands[1] : NULL,
                        application->tally.length);
}

static TpNode *check_index(const TpCall *call, const Application *application) {
  return tp_graph_check_index(call, application->operands, application->check_index.message);
}

static TpNode *written(const Application *application, int status) {
  return status < 0 ? NULL : tp_node_retain(application->target->node);
}

static TpNode *write_view(const TpCall *call, const Application *application) {
  return written(application, tp_graph_write(call, application->target, application->shape,
                                             application->operands));
}

static TpNode *write_where(const TpCall *call, const Application *application) {
  return written(application,
                 tp_graph_write_where(call, application->target, application->shape,
                                      &application->operands[0], &application->operands[1]));
}

static TpNode *scatter(const TpCall *call, const Application *application) {
  return written(application, tp_graph_scatter(call, application->target, &application->operands[0],
                                               &application->operands[1]));
}

/* The parameters, for Python */

static PyObject *bitcast_parameters(const Application *application) {
  return PyTuple_Pack(1, tp_dtype_descr(application->signature.result));
}

static PyObject *concat_parameters(const Application *application) {
  return Py_BuildValue("(i)", application->concat.axis);
}

/* A tuple of axes or, for an index, one axis or None. */
static PyObject *reduce_parameters(const Application *application) {
  npy_intp axes[TP_MAX_RANK] = {0};
  int count = 0;
  for (int axis = 0; axis < TP_MAX_RANK; axis++)
    if (tp_axes_have(application->reduce.axes, axis)) axes[count++] = axis;
  if (!tp_reductions[application->reduce.reduction].gives_index)
    return Py_BuildValue("(N)", PyArray_IntTupleFromIntp(count, axes));
  return count == 1 ? Py_BuildValue("(n)", axes[0]) : PyTuple_Pack(1, Py_None);
}

static PyObject *scan_parameters(const Application *application) {
  return Py_BuildValue("iO", application->scan.axis, tp_dtype_descr(application->signature.result));
}

static PyObject *sort_parameters(const Application *application) {
  return Py_BuildValue("ii", application->sort.descending, application->sort.gives_positions);
}

static PyObject *search_parameters(const Application *application) {
  return Py_BuildValue("(s)", application->search.after_equals ? "right" : "left");
}

static PyObject *compact_parameters(const Application *application) {
  return Py_BuildValue("(i)", application->compact.total);
}

static PyObject *convolve_parameters(const Application *application) {
  const TpWindows *windows = &application->convolve.windows;
  return Py_BuildValue("i(ii)(ii)(ii)(ii)", application->convolve.groups, windows->stride[0],
                       windows->stride[1], windows->dilation[0], windows->dilation[1],
                       windows->before[0], windows->before[1], windows->output[0],
                       windows->output[1]);
}

static PyObject *fourier_parameters(const Application *application) {
  const TpFourier *plan = application->fourier.plan;
  return Py_BuildValue("Oii", application->fourier.steps, plan->inverse, plan->real_output);
}

static PyObject *tally_parameters(const Application *application) {
  return Py_BuildValue("si", application->variant, application->tally.length);
}

static PyObject *check_index_parameters(const Application *application) {
  return Py_BuildValue("(s)", application->check_index.message);
}

// clang-format off
const Primitive tp_primitives[TP_PRIMITIVE_COUNT] = {
  [TP_PRIMITIVE_CAST]        = {"cast",        "v",  TP_NEEDS_NOTHING,          "asarray",       NULL,                   cast},
  [TP_PRIMITIVE_BITCAST]     = {"bitcast",     "v",  TP_NEEDS_NOTHING,          "bitcast",       bitcast_parameters,     bitcast},
  [TP_PRIMITIVE_MAP]         = {"map",         "v",  TP_NEEDS_ARITHMETIC,       TP_BY_VARIANT,   NULL,                   map},
  [TP_PRIMITIVE_WHERE]       = {"where",       "bv", TP_NEEDS_NOTHING,          "where",         NULL,                   map},
  [TP_PRIMITIVE_CUSTOM]      = {"custom",      "v",  TP_NEEDS_DTYPES,           NULL,            NULL,                   custom},
  [TP_PRIMITIVE_CONCAT]      = {"concat",      "v",  TP_NEEDS_NOTHING,          "concat_pieces", concat_parameters,      concat},
  [TP_PRIMITIVE_REDUCE]      = {"reduce",      "v",  TP_NEEDS_ARITHMETIC,       TP_BY_VARIANT,   reduce_parameters,      reduce},
  [TP_PRIMITIVE_SCAN]        = {"scan",        "v",  TP_NEEDS_ARITHMETIC,       TP_BY_VARIANT,   scan_parameters,        scan},
  [TP_PRIMITIVE_SORT]        = {"sort",        "v",  TP_NEEDS_NOTHING,          "sort_rows",     sort_parameters,        sort},
  [TP_PRIMITIVE_SELECT]      = {"select",      "vi", TP_NEEDS_SELECTION,        NULL,            NULL,                   select_ranks},
  [TP_PRIMITIVE_SEARCH]      = {"search",      "v",  TP_NEEDS_NOTHING,          "searchsorted",  search_parameters,      search},
  [TP_PRIMITIVE_PACK_FLAGS]  = {"pack_flags",  "v",  TP_NEEDS_NOTHING,          "pack_flags",    NULL,                   pack_flags},
  [TP_PRIMITIVE_COMPACT]     = {"compact",     "ii", TP_NEEDS_NOTHING,          "compact",       compact_parameters,     compact},
  [TP_PRIMITIVE_MATMUL]      = {"matmul",      "v",  TP_NEEDS_ARITHMETIC,       "matmul",        NULL,                   matmul},
  [TP_PRIMITIVE_CONVOLVE]    = {"convolve",    "v",  TP_NEEDS_ARITHMETIC,       "convolve2d",    convolve_parameters,    convolve},
  [TP_PRIMITIVE_FACTORISE]   = {"factorise",   "v",  TP_NEEDS_WORKGROUPS,       NULL,            NULL,                   factorise},
  [TP_PRIMITIVE_NORMALISE]   = {"normalise",   "v",  TP_NEEDS_ROW_KERNEL,       NULL,            NULL,                   normalise},
  [TP_PRIMITIVE_ATTEND]      = {"attend",      "v",  TP_NEEDS_ATTENTION,        NULL,            NULL,                   attend},
  [TP_PRIMITIVE_FOURIER]     = {"fourier",     "v",  TP_NEEDS_ARITHMETIC,       "fourier",       fourier_parameters,     fourier},
  [TP_PRIMITIVE_IMAGE]       = {"image",       "v",  TP_NEEDS_ROUNDING,         NULL,            NULL,                   image},
  [TP_PRIMITIVE_GATHER]      = {"gather",      "vi", TP_NEEDS_NOTHING,          "gather",        NULL,                   gather},
  [TP_PRIMITIVE_TALLY]       = {"tally",       "iv", TP_NEEDS_SCATTERED_STORES, "tally",         tally_parameters,       tally},
  [TP_PRIMITIVE_CHECK_INDEX] = {"check_index", "b",  TP_NEEDS_NOTHING,          "check_index",   check_index_parameters, check_index},
  [TP_PRIMITIVE_WRITE]       = {"write",       "v",  TP_NEEDS_NOTHING,          NULL,            NULL,                   write_view, tp_numpy_write},
  [TP_PRIMITIVE_WRITE_WHERE] = {"write_where", "bv", TP_NEEDS_NOTHING,          NULL,            NULL,                   write_where, tp_numpy_write_where},
  [TP_PRIMITIVE_SCATTER]     = {"scatter",     "iv", TP_NEEDS_NOTHING,          NULL,            NULL,                   scatter, tp_numpy_scatter},
};
// clang-format on

TpDType tp_operand_dtype(const Application *application, int operand) {
  const char *letter = tp_primitives[application->primitive].operands;
  for (; operand > 0 && letter[1]; operand--) letter++;
  return *letter == 'b' ? TP_BOOL : *letter == 'i' ? TP_INT32 : application->signature.operands;
}
