// How a call from Python enters the library. It lets go of the GIL, and is safe
// when another thread forks, the user presses Ctrl-C or the interpreter exits.

#ifndef TAMIS_PYTHON_NATIVE_CALLS_H_
#define TAMIS_PYTHON_NATIVE_CALLS_H_

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <functional>
#include <stop_token>

namespace tamis::python {

// Makes fork() and the interpreter's exit wait for the calls in progress. A
// child then inherits no lock and no half-changed model, and no static object
// is destroyed while it is in use. Call it once.
void GuardForkAndExit();

// For as long as it lasts, this thread is in the library and not in Python.
class LibraryCall {
 public:
  LibraryCall();
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall();

 private:
  PyThreadState* const state_;
};

// Calls `work` as a LibraryCall, and asks it to stop if the interpreter exits.
// If it is `lengthy`, Python's signal handlers run meanwhile. When one raises,
// `work` is asked to stop, and then the handler's exception is thrown.
void CallStoppable(bool lengthy,
                   const std::function<void(const std::stop_token&)>& work);

// Throws if `stop` has been requested.
void CheckStop(const std::stop_token& stop);

// Returns call(), which enters Python through its C API. An exiting interpreter
// ends a daemon thread that wants the GIL by unwinding its stack, which would
// run our destructors without the GIL. Such a thread sleeps here instead.
template <typename Call>
auto IntoPython(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Likewise for a call that returns a new reference, or null with an exception.
template <typename Call>
pybind11::object FromPython(const Call& call) {
  PyObject* const object = IntoPython(call);
  if (object == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(object);
}

}  // namespace tamis::python

#endif  // TAMIS_PYTHON_NATIVE_CALLS_H_
