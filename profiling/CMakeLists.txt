add_executable(export_split export_split.cpp)
target_link_libraries(export_split PRIVATE poise_models poise_cuda)

if(POISE_WITH_CUDA AND POISE_TESTS)
  set(programs poise export_split primitives_hardware primitives_executor)
  add_custom_target(gpu-check
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack_gpu_check.sh ${PROJECT_BINARY_DIR} ${programs}
    DEPENDS ${programs}
    USES_TERMINAL VERBATIM)
endif()
