find_library(LIBIBERTY iberty REQUIRED)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf)

unspool_library(symbolize)
target_link_libraries(unspool_symbolize
  PUBLIC unspool_base unspool_formats
  PRIVATE ${LIBIBERTY} ${CMAKE_DL_LIBS} PkgConfig::libbpf)
