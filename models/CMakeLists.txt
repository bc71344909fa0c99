poise_layer(poise_models)
target_link_libraries(poise_models
  PUBLIC poise_kernels nlohmann_json::nlohmann_json ${CCTZ_LIBRARY}
  PRIVATE LibArchive::LibArchive FastFloat::fast_float ZLIB::ZLIB)
