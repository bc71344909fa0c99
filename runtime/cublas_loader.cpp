#include <dlfcn.h>
#include <fmt/core.h>

#include "runtime/cublas.h"
#include "runtime/error.h"

namespace poise {

CublasApi load_cublas() {
  const std::string name = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  if (library == nullptr) library = dlopen((POISE_CUDA_LIBRARIES "/" + name).c_str(), RTLD_NOW);
  CublasApi api{};
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(library == nullptr ? nullptr : dlsym(library, symbol));
    if (function == nullptr)
      throw Error(fmt::format("cannot load {}; put it on LD_LIBRARY_PATH or use --device cpu", name));
  };
  find(api.create, "cublasCreate_v2");
  find(api.destroy, "cublasDestroy_v2");
  find(api.set_stream, "cublasSetStream_v2");
  find(api.gemm, "cublasGemmEx");
  return api;
}

}  // namespace poise
