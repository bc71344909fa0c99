# With other compilers the targets are only compiled, so that they cannot rot.
foreach(target table model_file)
  add_library(fuzz_${target}_code OBJECT ${target}.cpp)
  target_link_libraries(fuzz_${target}_code PUBLIC poise_models)
  if(POISE_FUZZ)
    add_executable(fuzz_${target} $<TARGET_OBJECTS:fuzz_${target}_code>)
    target_link_libraries(fuzz_${target} PRIVATE poise_models poise_cuda -fsanitize=fuzzer)
  endif()
endforeach()
