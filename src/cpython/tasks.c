/* Timers in asyncio tasks. Tasks take turns on one thread, so the thread's stack would nest one
 * task's timers in another's. Each task instead keeps its open timers as a chain in a context
 * variable, which a new task inherits: that is how it knows where in the tree it was started. */
#include "cpython/native.h"

struct py_link {
    PyObject_HEAD
    py_link *outer;  /* owned */
    ss_stack *stack; /* held */
    ss_task_scope scope;
    const void *task, *anchor;
    unsigned length;
    bool closed;
};

static PyObject *innermost; /* the ContextVar */

static void link_dealloc(PyObject *object) {
    py_link *link = (py_link *)object;
    Py_XDECREF(link->outer);
    ss_stack_release(link->stack);
    PyObject_Free(link);
}

static PyTypeObject link_type = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "stepscope._native.Link",
    .tp_basicsize = sizeof(py_link),
    .tp_dealloc = link_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
};

int py_tasks_init(void) {
    innermost = innermost ? innermost : PyContextVar_New("stepscope", Py_None);
    return innermost ? PyType_Ready(&link_type) : -1;
}

static int ask_asyncio(const void **task) {
    *task = NULL;
    PyObject *asyncio = PyDict_GetItemString(PyImport_GetModuleDict(), "asyncio");
    PyObject *names = asyncio && PyModule_Check(asyncio) ? PyModule_GetDict(asyncio) : NULL;
    PyObject *get_loop = names ? PyDict_GetItemString(names, "_get_running_loop") : NULL;
    PyObject *get_task = get_loop ? PyDict_GetItemString(names, "current_task") : NULL;
    if (!get_task)
        return 0;
    PyObject *loop = PyObject_CallFunctionObjArgs(get_loop, NULL);
    PyObject *found = loop;
    if (loop && loop != Py_None) {
        found = PyObject_CallFunctionObjArgs(get_task, loop, NULL);
        Py_DECREF(loop);
    }
    if (!found)
        return -1;
    *task = found == Py_None ? NULL : found;
    Py_DECREF(found);
    return 0;
}

/* Every switch of task is a switch of context, which the interpreter counts. */
int py_current_task(PyThreadState *thread, const void **task) {
    static _Thread_local struct {
        uint64_t thread, switches;
        const void *task;
    } last;
    if (last.thread != thread->id || last.switches != thread->context_ver) {
        if (ask_asyncio(&last.task) < 0)
            return -1;
        last.thread = thread->id;
        last.switches = thread->context_ver;
    }
    *task = last.task;
    return 0;
}

/* A new reference, or NULL. */
static py_link *chain(void) {
    PyObject *value = NULL;
    if (PyContextVar_Get(innermost, NULL, &value) == 0 && Py_TYPE(value) == &link_type)
        return (py_link *)value;
    Py_XDECREF(value);
    return NULL;
}

static py_link *first_on(py_link *link, const ss_stack *stack) {
    while (link && link->stack != stack)
        link = link->outer;
    return link;
}

static bool is_open_in(const py_link *link, const void *task) {
    return link && !link->closed && link->task == task;
}

int py_task_enter(py_entry *entry, ss_stack *stack, ss_name name, const void *task,
                  int64_t elapsed) {
    *entry = (py_entry){0};
    ss_stack *held = ss_stack_hold(stack);
    py_link *link = held ? PyObject_New(py_link, &link_type) : NULL;
    if (!link) {
        ss_stack_release(held);
        return held ? -1 : 0;
    }
    py_link *outer = chain();
    const py_link *parent = first_on(outer, held);
    PyThreadState *thread = PyThreadState_Get();
    link->stack = held;
    link->task = task;
    link->anchor = py_frame_address(thread, 0);
    link->closed = false;
    link->scope = (ss_task_scope){0};
    if (!parent || parent->scope.timer)
        link->scope = ss_task_enter(held, parent ? parent->scope.timer : NULL, name,
                                    !is_open_in(parent, task), elapsed);
    /* Tasks that start tasks from inside a timer, for ever, must not keep one endless chain. */
    if (outer && outer->length > 2 * SS_DEPTH_MOST)
        Py_CLEAR(outer);
    link->outer = outer;
    link->length = outer ? outer->length + 1 : 0;
    *entry = (py_entry){.link = link, .timer = link->scope.timer};
    if (link->scope.timer)
        ss_task_focus(held, thread->context, link->scope.timer, link->anchor);
    PyObject *token = PyContextVar_Set(innermost, (PyObject *)link);
    Py_XDECREF(token);
    if (!token)
        py_task_leave(entry, false);
    return token ? 0 : -1;
}

/* Drops the closed scopes at the near end of the running context's chain. Those that it inherited
 * stay, closed or not, since they say where the task belongs. */
static void shorten_chain(const py_link *closed) {
    py_link *head = chain();
    py_link *rest = head;
    while (rest && rest->closed && rest->task == closed->task)
        rest = rest->outer;
    if (rest != head) {
        const py_link *now = first_on(rest, closed->stack);
        bool inside = is_open_in(now, closed->task);
        ss_task_focus(closed->stack, PyThreadState_Get()->context, inside ? now->scope.timer : NULL,
                      inside ? now->anchor : NULL);
        Py_XDECREF(PyContextVar_Set(innermost, rest ? (PyObject *)rest : Py_None));
    }
    Py_XDECREF(head);
}

int64_t py_task_leave(py_entry *entry, bool finished) {
    py_link *link = entry->link;
    entry->link = NULL;
    int64_t duration = ss_task_leave(link->stack, &link->scope, finished);
    link->closed = true;
    PyObject *type;
    PyObject *value;
    PyObject *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    shorten_chain(link);
    Py_DECREF(link);
    PyErr_Restore(type, value, traceback);
    return duration;
}
