find_package(CLI11 REQUIRED)

unspool_library(cli)
target_link_libraries(unspool_cli PUBLIC unspool_sampler unspool_viewer PRIVATE CLI11::CLI11)

add_executable(unspool main.cc)
target_link_libraries(unspool PRIVATE unspool_cli)
target_compile_definitions(unspool PRIVATE UNSPOOL_VERSION="${PROJECT_VERSION}")
set_target_properties(unspool PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_subdirectory(install)
