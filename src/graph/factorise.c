/* Factorisations of small matrices and panels, as an op of the graph. */
#include "graph/output.h"

TpNode *tp_graph_factorise(const TpCall *call, TpMethod method, const TpValue *a, const TpValue *b,
                           int32_t count) {
  if (tp_graph_evaluate(call, a->node) < 0 || (b && tp_graph_evaluate(call, b->node) < 0))
    return NULL;
  TpFactorise factorise = {method, a->node->dtype, {a->node->storage, a->view}, {a->node->storage}};
  if (b) factorise.b = (TpOperand){b->node->storage, b->view};
  TpNode *result = tp_output_create(call, factorise.dtype, count);
  return tp_output_finish(
      result, result ? tp_gpu_factorise(result->storage, &factorise, call->profile) : -1);
}
