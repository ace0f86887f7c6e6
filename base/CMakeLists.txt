pkg_check_modules(libelf REQUIRED IMPORTED_TARGET GLOBAL libelf)
pkg_check_modules(decompressors REQUIRED IMPORTED_TARGET GLOBAL libdeflate liblzma libzstd zlib)
find_package(Boost 1.74 REQUIRED GLOBAL)  # Beast, Nowide and Sort, of headers alone.

unspool_library(base)
target_link_libraries(unspool_base
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor absl::str_format
         absl::strings absl::time Boost::headers Threads::Threads
  PRIVATE PkgConfig::decompressors PkgConfig::libelf)
