if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the same objects make the command, the library and the Python module
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Neither math flag changes a result; without them sqrt and ?: keep loops from vectorising.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-fno-math-errno;-fno-trapping-math>")

add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)

set(POISE_HOT_LOOP_FLAGS -O3 -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  list(APPEND POISE_HOT_LOOP_FLAGS -mprefer-vector-width=512)
endif()

if(POISE_SANITIZE OR POISE_FUZZ)
  set(POISE_CUDA OFF) # the executor has its own checks of every access
  set(POISE_HOT_LOOP_FLAGS -O1)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(POISE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

set(POISE_WITH_CUDA 0)
if(POISE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(POISE_CUDA AND CMAKE_CUDA_COMPILER)
  set(POISE_WITH_CUDA 1)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "sm_80, and sm_90 with PTX for later GPUs")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None) # linked by name, because the tests link their own
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake 3.25 does not know this flag
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  # A kernel that spills or uses local memory is a warning, and so an error in CI.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--expt-relaxed-constexpr;-Xptxas=-warn-spills,-warn-lmem-usage>")
else()
  message(STATUS "Building for the CPU alone")
endif()
