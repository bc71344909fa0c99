// poise.h for Python. The engine runs without the GIL.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <csignal>

#include "apps/library/poise.h"
#include "runtime/interrupt.h"

namespace nb = nanobind;

namespace poise {
namespace {

// Python only notes a Ctrl-C, and acts when the call returns. So on the main thread the engine is told too.
class CtrlC {
 public:
  CtrlC() {
    if (gettid() != getpid() || sigaction(SIGINT, nullptr, &before) != 0 || before.sa_handler == SIG_IGN ||
        before.sa_handler == SIG_DFL || before.sa_handler == handle)
      return;
    struct sigaction action = before;
    action.sa_handler = handle;
    installed_ = sigaction(SIGINT, &action, nullptr) == 0;
  }
  CtrlC(const CtrlC&) = delete;
  CtrlC& operator=(const CtrlC&) = delete;
  ~CtrlC() {
    if (!installed_) return;
    sigaction(SIGINT, &before, nullptr);
    withdraw_interrupt();
  }

 private:
  static void handle(int signal) {
    request_interrupt();
    before.sa_handler(signal);
  }

  static inline struct sigaction before{};
  bool installed_ = false;
};

template <class Action>
auto released(const Action& action) {
  try {
    const nb::gil_scoped_release release;
    const CtrlC ctrl_c;
    return action();
  } catch (const Error&) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

nb::object to_numpy(const Array& array) {
  return nb::ndarray<nb::numpy, float>(const_cast<float*>(array.values.data()), {array.rows, array.columns})
      .cast(nb::rv_policy::copy);
}

nb::list columns_of(const Recommendations& table) {
  nb::list columns;
  const auto add = [&](const std::string& name, const auto& values) { columns.append(nb::make_tuple(name, values)); };
  add("user", table.user);
  add("time", table.time);
  add("rank", table.rank);
  add("place", table.place);
  add("score", table.score);
  add("lat", table.lat);
  add("lon", table.lon);
  add("category", table.category);
  for (const auto& [name, values] : table.reasons) add(name, values);
  return columns;
}

void define(nb::module_& module) {
  module.attr("version") = POISE_VERSION;
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  nb::class_<Data>(module, "Data")
      .def(nb::init<std::vector<std::string>>())
      .def_static(
          "from_arrow",
          [](const nb::capsule& stream) {
            return Data(static_cast<ArrowArrayStream*>(stream.data("arrow_array_stream")));
          },
          nb::keep_alive<0, 1>())
      .def("read", [](const Data& data, const Options& options, const Notes& notes) {
        return released([&] { return data.read(options, notes); });
      });
  nb::class_<SavedModel>(module, "SavedModel")
      .def_static("load", &SavedModel::load, nb::call_guard<nb::gil_scoped_release>())
      .def_static("train",
                  [](const Data& data, const Options& options, const Notes& notes) {
                    return released([&] { return SavedModel::train(data, options, notes); });
                  })
      .def("evaluate",
           [](const SavedModel& model, const Data& data, const Options& options, const Notes& notes) {
             return released([&] { return model.evaluate(data, options, notes); });
           })
      .def("recommend",
           [](const SavedModel& model, const Data& data, const Options& options, const Notes& notes) {
             return columns_of(released([&] { return model.recommend(data, options, notes); }));
           })
      .def("save", &SavedModel::save, nb::call_guard<nb::gil_scoped_release>())
      .def("card", &SavedModel::card)
      .def("training_results", &SavedModel::training_results)
      .def("place_ids", &SavedModel::place_ids)
      .def("user_ids", &SavedModel::user_ids)
      .def("weight_names", &SavedModel::weight_names)
      .def("weights", [](const SavedModel& model, const std::string& name) { return to_numpy(model.weights(name)); })
      .def("place_embeddings", [](const SavedModel& model) { return to_numpy(model.place_embeddings()); })
      .def("user_embeddings", [](const SavedModel& model) { return to_numpy(model.user_embeddings()); })
      .def("topics", [](const SavedModel& model) { return to_numpy(model.topics()); });
}

}  // namespace
}  // namespace poise

NB_MODULE(_engine, module) { poise::define(module); }  // NOLINT
