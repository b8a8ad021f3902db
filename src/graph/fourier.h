/* The Fourier transform, as an op of the graph. */
#ifndef TP_GRAPH_FOURIER_H
#define TP_GRAPH_FOURIER_H

#include "gpu/api/kernels.h"
#include "graph/graph.h"

static inline TpDType tp_fourier_dtype(const TpFourier *fourier, bool real) {
  return real ? tp_dtype_real(fourier->dtype) : fourier->dtype;
}

/* Casts the value to the transform's input dtype. Like the ops of graph.h, but never lazy. */
TpNode *tp_graph_fourier(const TpCall *call, const TpValue *value, const TpFourier *fourier);

#endif
