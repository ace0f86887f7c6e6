find_program(PROTOC protoc REQUIRED)
# Static and lite, since the shared library alone costs milliseconds at each start.
find_library(PROTOBUF_LITE libprotobuf-lite.a REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
foreach(schema ${schemas})
  string(REPLACE ".proto" ".pb" stem ${generated}/${schema})
  add_custom_command(
    OUTPUT ${stem}.h ${stem}.cc
    COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${PROJECT_SOURCE_DIR}/${schema}
    DEPENDS ${PROJECT_SOURCE_DIR}/${schema})
  list(APPEND schema_sources ${stem}.cc)
endforeach()
add_custom_target(schema_sources DEPENDS ${schema_sources})
add_dependencies(generated_sources schema_sources)

add_library(unspool_schemas STATIC ${schema_sources})
add_dependencies(unspool_schemas schema_sources)
set_target_properties(unspool_schemas PROPERTIES UNITY_BUILD OFF)
target_compile_options(unspool_schemas PRIVATE -w)
target_include_directories(unspool_schemas SYSTEM PUBLIC ${generated})
target_link_libraries(unspool_schemas PUBLIC ${PROTOBUF_LITE})

find_package(simdjson REQUIRED)

unspool_library(formats)
target_link_libraries(unspool_formats PUBLIC unspool_base
  PRIVATE unspool_schemas PkgConfig::decompressors simdjson::simdjson re2)
