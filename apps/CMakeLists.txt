poise_layer(poise_cli EXCLUDE "main.cpp")
target_link_libraries(poise_cli PUBLIC poise_models PRIVATE CLI11::CLI11)

add_executable(poise cli/main.cpp)
target_link_libraries(poise PRIVATE poise_cli poise_cuda)
install(TARGETS poise)
