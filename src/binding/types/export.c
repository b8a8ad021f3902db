#include "binding/types/export.h"

typedef struct {
  PyObject ob_base;
  DeviceObject *device;
  TpShared object; /* with name 0 once deleted */
} ExportObject;

PyObject *tp_export_create(DeviceObject *device, TpShared object) {
  ExportObject *self = PyObject_New(ExportObject, tp_binding.export_type);
  if (!self) {
    tp_gpu_delete_shared(device->graph.gpu, object);
    return NULL;
  }
  self->device = (DeviceObject *)Py_NewRef(device);
  self->object = object;
  return (PyObject *)self;
}

void tp_export_delete(PyObject *exported) {
  ExportObject *self = (ExportObject *)exported;
  if (self->object.name) tp_gpu_delete_shared(self->device->graph.gpu, self->object);
  self->object.name = 0;
}

static void export_dealloc(ExportObject *self) {
  tp_export_delete((PyObject *)self);
  Py_DECREF(self->device);
  tp_free_instance((PyObject *)self);
}

static PyObject *export_name(ExportObject *self, void *unused) {
  return PyLong_FromUnsignedLong(self->object.name);
}

static PyObject *export_device(ExportObject *self, void *unused) { return Py_NewRef(self->device); }

static PyGetSetDef export_properties[] = {
    {"name", (getter)export_name, NULL, "The GL name, or 0 once the object is deleted."},
    {"device", (getter)export_device, NULL, "The device that made it."},
    {0},
};

static PyType_Slot export_slots[] = {
    {Py_tp_doc, "Owns an exported GL object."},
    {Py_tp_dealloc, export_dealloc},
    {Py_tp_getset, export_properties},
    {0},
};

static PyType_Spec export_spec = {"tensorpy._core.Export", sizeof(ExportObject),
                                  .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                  .slots = export_slots};

int tp_export_setup(PyObject *module) {
  tp_binding.export_type = tp_add_type(module, &export_spec);
  return tp_binding.export_type ? 0 : -1;
}
