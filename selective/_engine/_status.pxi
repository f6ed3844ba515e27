# Statuses and interrupts. The including module defines Failure.

cdef extern from "Python.h":
    # No `except`: the error must stay set while C unwinds.
    PyObject *PyObject_CallNoArgs(PyObject *function)

# In the order of sel_status.
STATUSES = ("ok", "memory", "interrupted", "not finite", "constant", "saturated", "exact fit",
            "unstable", "tiny penalty")

cdef object check_interrupts = interrupts.check


cdef int interrupted() noexcept with gil:
    cdef PyObject *result = PyObject_CallNoArgs(<PyObject *>check_interrupts)
    Py_XDECREF(result)
    return result == NULL


cdef int check(c.sel_status status) except -1:
    if status == c.SEL_INTERRUPTED:
        return -1
    if status == c.SEL_NO_MEMORY:
        raise MemoryError("not enough memory for this selection")
    if status:
        raise Failure(STATUSES[<int>status])
    return 0
