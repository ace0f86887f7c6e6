find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
pkg_check_modules(libdw_oracle REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind-ptrace libunwind-generic)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

# Code that tests, benchmarks and fuzz targets share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support
  PUBLIC unspool_base PkgConfig::libdw_oracle PkgConfig::libunwind)
target_compile_definitions(test_support PRIVATE UNSPOOL_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# Writes stores for the explorer's tests and benchmark.
add_executable(generate_store tools/generate_store.cc)
target_link_libraries(generate_store PRIVATE unspool_formats)

# Unit tests: <folder>/*_test.cc becomes build/tests/<folder>_tests.
add_custom_target(unit_tests)
foreach(folder base formats unwind symbolize sampler viewer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(sources)
    add_executable(${folder}_tests ${sources})
    target_link_libraries(${folder}_tests PRIVATE unspool_${folder} test_support GTest::gmock_main)
    target_compile_options(${folder}_tests PRIVATE -O0)  # A third of the time to compile.
    add_dependencies(unit_tests ${folder}_tests)
    add_test(NAME ${folder} COMMAND ${folder}_tests)
    set_tests_properties(${folder} PROPERTIES LABELS unit TIMEOUT 600)
  endif()
endforeach()

# End-to-end tests: each test_*.py drives the built binary as a user would.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(script ${scripts})
  add_test(NAME ${script} COMMAND ${PYTEST} ${script} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES
    LABELS end-to-end TIMEOUT 900 ENVIRONMENT UNSPOOL=$<TARGET_FILE:unspool>)
endforeach()

# The page's tests stand beside its source, where Node finds the packages that they and lint need.
set(web ${PROJECT_SOURCE_DIR}/viewer/web)
add_custom_command(
  OUTPUT ${web}/node_modules/.package-lock.json
  COMMAND ${NPM} ci --prefer-offline --loglevel=error
  WORKING_DIRECTORY ${web}
  DEPENDS ${web}/package-lock.json)
add_custom_target(web_tools ALL DEPENDS ${web}/node_modules/.package-lock.json)
foreach(kind unit browser)
  add_test(NAME web_${kind} COMMAND ${NPM} test -- tests/${kind} WORKING_DIRECTORY ${web})
  set_tests_properties(web_${kind} PROPERTIES
    LABELS end-to-end TIMEOUT 900 ENVIRONMENT UNSPOOL=$<TARGET_FILE:unspool>)
endforeach()
set_tests_properties(web_browser PROPERTIES COST 1000)  # The longest, so it starts first.

# Benchmarks: benchmarks/<folder>_<name>_benchmark.cc links unspool_<folder>. Built on request.
file(GLOB sources CONFIGURE_DEPENDS benchmarks/*_benchmark.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  string(REGEX MATCH "^[a-z]+" folder ${name})
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE unspool_${folder} test_support benchmark::benchmark)
endforeach()

# Fuzz targets: fuzz/<folder>_<name>_fuzzer.cc, likewise. scripts/fuzz builds them with clang.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*_fuzzer.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  string(REGEX MATCH "^[a-z]+" folder ${name})
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE unspool_${folder})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
