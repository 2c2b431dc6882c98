#include "native/calls.h"

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "native/errors.h"

namespace tamis::python {
namespace {

namespace py = pybind11;

constexpr auto kSignalInterval = std::chrono::milliseconds(20);

// Counts the calls in progress, and holds new ones back while it is closed.
// Whoever waits here must not hold the GIL.
class Gate {
 public:
  void Enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closers_ == 0; });
    ++calls_;
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--calls_ == 0) changed_.notify_all();
  }

  // Returns once no call is in progress.
  void Close() {
    std::unique_lock lock(mutex_);
    ++closers_;
    changed_.wait(lock, [&] { return calls_ == 0; });
  }

  void Open() {
    const std::lock_guard lock(mutex_);
    if (--closers_ == 0) changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int calls_ = 0;
  int closers_ = 0;
};

// Never destroyed, since daemon threads outlive the static objects.
Gate* gate = nullptr;
std::stop_source* exiting = nullptr;

void TakeGil(PyThreadState* state) {
  IntoPython([&] { PyEval_RestoreThread(state); });
}

template <typename Wait>
auto WithoutGil(const Wait& wait) {
  const absl::Cleanup retake = [state = PyEval_SaveThread()] {
    TakeGil(state);
  };
  return wait();
}

// Python runs signal handlers only there.
bool IsMainThread() { return gettid() == getpid(); }

}  // namespace

void GuardForkAndExit() {
  gate = new Gate;
  exiting = new std::stop_source;
  const auto close = [] { WithoutGil([] { gate->Close(); }); };
  py::module_::import("os").attr("register_at_fork")(
      py::arg("before") = py::cpp_function(close),
      py::arg("after_in_parent") = py::cpp_function([] { gate->Open(); }),
      // The old one has waiters that do not exist in the child.
      py::arg("after_in_child") = py::cpp_function([] { gate = new Gate; }));
  // This runs after all of Python's own exit handlers, which may use a model.
  Py_AtExit([] {
    exiting->request_stop();
    gate->Close();
  });
}

LibraryCall::LibraryCall() : state_(PyEval_SaveThread()) { gate->Enter(); }

LibraryCall::~LibraryCall() {
  gate->Leave();
  TakeGil(state_);
}

void CallStoppable(bool lengthy,
                   const std::function<void(const std::stop_token&)>& work) {
  if (!lengthy || !IsMainThread()) {
    const LibraryCall call;
    return work(exiting->get_token());
  }
  std::stop_source interrupted;
  std::future<void> done = std::async(std::launch::async, [&] {
    gate->Enter();
    const absl::Cleanup leave = [] { gate->Leave(); };
    work(interrupted.get_token());
  });
  while (WithoutGil([&] { return done.wait_for(kSignalInterval); }) !=
         std::future_status::ready) {
    if (PyErr_CheckSignals() == 0) continue;
    interrupted.request_stop();
    WithoutGil([&] { done.wait(); });
    throw py::error_already_set();
  }
  done.get();
}

void CheckStop(const std::stop_token& stop) {
  if (stop.stop_requested()) Check(absl::CancelledError("it was stopped"));
}

}  // namespace tamis::python
