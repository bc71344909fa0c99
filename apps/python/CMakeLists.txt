find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_engine NB_SUPPRESS_WARNINGS engine.cpp)
target_compile_options(nanobind-static PRIVATE -w) # not ours to mend
target_link_libraries(_engine PRIVATE poise_apps poise_cuda)
target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL) # so that no symbol meets another package's CUDA runtime

if(SKBUILD)
  install(TARGETS _engine LIBRARY DESTINATION poise)
  install(TARGETS poise RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  # The package, importable from the build folder's python/.
  set(package ${PROJECT_BINARY_DIR}/python/poise)
  set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  foreach(file __init__.py _arguments.py)
    configure_file(poise/${file} ${package}/${file} COPYONLY)
  endforeach()
endif()
