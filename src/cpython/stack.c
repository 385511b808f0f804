/* Stacks, and their timers as Python objects. */
#include "cpython/native.h"

static PyObject *wrap(PyTypeObject *type, ss_stack *stack, bool of_thread) {
    py_stack *self = stack ? (py_stack *)type->tp_alloc(type, 0) : (py_stack *)PyErr_NoMemory();
    if (!self) {
        ss_stack_release(stack);
        return NULL;
    }
    self->stack = stack;
    self->of_thread = of_thread;
    return (PyObject *)self;
}

static PyObject *stack_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)args;
    (void)keywords;
    return wrap(type, ss_stack_new(), false);
}

static PyObject *stack_of_thread(PyObject *type, PyObject *unused) {
    (void)unused;
    return wrap((PyTypeObject *)type, ss_stack_hold(NULL), true);
}

static void stack_dealloc(PyObject *self) {
    ss_stack_release(((py_stack *)self)->stack);
    Py_TYPE(self)->tp_free(self);
}

int py_stack_argument(PyObject *object, py_stack **out) {
    *out = object == Py_None ? NULL : (py_stack *)object;
    if (!*out || PyObject_TypeCheck(object, &py_stack_type))
        return 0;
    PyErr_Format(PyExc_TypeError, "timer_stack must be a stepscope TimerStack or None, not %.100s",
                 Py_TYPE(object)->tp_name);
    return -1;
}

/* Steals `value`. */
static int put(PyObject *dict, const char *key, PyObject *value) {
    int status = dict && value ? PyDict_SetItemString(dict, key, value) : -1;
    Py_XDECREF(value);
    return status;
}

static PyObject *seconds_if(bool known, int64_t ns) {
    return known ? PyFloat_FromDouble(ss_seconds(ns)) : Py_BuildValue("");
}

static PyObject *node_of(const ss_view_row *row) {
    const ss_spread *spread = &row->spread;
    return Py_BuildValue(
        "{sN sd sL sd sN sN sN sN sN sN sN sN}", "name",
        row->parent == SS_NONE ? PyUnicode_FromString("root") : py_name_text(row->name), "total",
        ss_seconds(row->total), "count", (long long)row->count, "self", ss_seconds(row->self),
        "parallel", PyBool_FromLong(row->parallel), "open", PyBool_FromLong(row->open), "min",
        seconds_if(spread->known, spread->min), "p50", seconds_if(spread->known, spread->p50),
        "p90", seconds_if(spread->known, spread->p90), "p99",
        seconds_if(spread->known, spread->p99), "max", seconds_if(spread->known, spread->max),
        "children", PyList_New(0));
}

static PyObject *tree_of(const ss_view_row *rows, size_t count) {
    PyObject **nodes = (PyObject **)PyMem_Calloc(count, sizeof(PyObject *)); /* borrowed */
    if (!nodes)
        return PyErr_NoMemory();
    PyObject *root = node_of(&rows[0]);
    nodes[0] = root;
    for (size_t i = 1; root && i < count; i++) {
        PyObject *node = node_of(&rows[i]);
        nodes[i] = node;
        if (!node || PyList_Append(PyDict_GetItemString(nodes[rows[i].parent], "children"), node))
            Py_CLEAR(root);
        Py_XDECREF(node);
    }
    PyMem_Free((void *)nodes);
    return root;
}

static PyObject *gauges(void) {
    size_t count;
    ss_gauge_row *rows = ss_view_gauges(&count);
    if (!rows)
        return PyErr_NoMemory();
    PyObject *all = PyDict_New();
    for (size_t i = 0; all && i < count; i++) {
        const ss_gauge_values *values = &rows[i].values;
        PyObject *name = py_name_text(rows[i].name);
        PyObject *one =
            name ? Py_BuildValue("{sd sd sd sL}", "value", values->value, "min", values->min, "max",
                                 values->max, "count", (long long)values->count)
                 : NULL;
        if (!one || PyDict_SetItem(all, name, one) < 0)
            Py_CLEAR(all);
        Py_XDECREF(name);
        Py_XDECREF(one);
    }
    free(rows);
    return all;
}

PyObject *py_timer_tree(PyObject *module, PyObject *argument) {
    (void)module;
    py_stack *stack;
    if (py_stack_argument(argument, &stack) < 0)
        return NULL;
    size_t count;
    ss_view_row *rows = ss_view_timers(stack ? stack->stack : NULL, true, &count);
    PyObject *root = rows ? tree_of(rows, count) : PyErr_NoMemory();
    free(rows);
    if (root && put(root, "gauges", stack ? PyDict_New() : gauges()) < 0)
        Py_CLEAR(root);
    return root;
}

static PyObject *reset(py_stack *stack, bool whole) {
    PY_LOCK(stack ? (PyObject *)stack : Py_None, stack);
    ss_view_reset(stack ? stack->stack : NULL, whole);
    PY_UNLOCK();
    Py_RETURN_NONE;
}

PyObject *py_reset_timers(PyObject *module, PyObject *argument) {
    (void)module;
    py_stack *stack;
    return py_stack_argument(argument, &stack) < 0 ? NULL : reset(stack, !stack);
}

static PyObject *stack_resets(PyObject *self, PyObject *unused) {
    (void)unused;
    return PyLong_FromUnsignedLongLong(ss_view_resets(((py_stack *)self)->stack));
}

static PyObject *stack_rows(PyObject *self, PyObject *unused) {
    (void)unused;
    size_t count;
    ss_view_row *rows = ss_view_timers(((py_stack *)self)->stack, false, &count);
    if (!rows)
        return PyErr_NoMemory();
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        const ss_view_row *row = &rows[i];
        PyObject *item = Py_BuildValue(
            "KnNNNLd", (unsigned long long)(uintptr_t)row->timer, i ? (Py_ssize_t)row->parent : -1,
            py_name_text(row->name), PyBool_FromLong(row->parallel), PyBool_FromLong(row->open),
            (long long)row->count, ss_seconds(i ? row->finished : row->total));
        if (item)
            PyList_SET_ITEM(list, (Py_ssize_t)i, item);
        else
            Py_CLEAR(list);
    }
    free(rows);
    return list;
}

static PyMethodDef stack_methods[] = {
    {"_of_thread", stack_of_thread, METH_NOARGS | METH_CLASS, NULL},
    {"_rows", stack_rows, METH_NOARGS, NULL},
    {"_resets", stack_resets, METH_NOARGS, NULL},
    {0},
};

PyTypeObject py_stack_type = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "stepscope._native.Stack",
    .tp_basicsize = sizeof(py_stack),
    .tp_new = stack_new,
    .tp_dealloc = stack_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_methods = stack_methods,
};
