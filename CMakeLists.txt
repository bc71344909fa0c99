cmake_minimum_required(VERSION 3.25)
project(poise VERSION 0.1.0 LANGUAGES CXX)

option(POISE_CUDA "Build the CUDA back end where nvcc is found" ON)
option(POISE_TESTS "Build the tests" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(models)
add_subdirectory(apps)
add_subdirectory(profiling)
if(POISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
