unspool_library(viewer)
target_link_libraries(unspool_viewer PUBLIC unspool_base unspool_formats PRIVATE re2)

# The page. Its two packages are installed here, and the source tree is left alone.
find_program(NODE NAMES node nodejs REQUIRED)
find_program(NPM npm REQUIRED)
set(web ${CMAKE_CURRENT_SOURCE_DIR}/web)
set(manifests ${web}/package.json ${web}/package-lock.json ${web}/.npmrc)
add_custom_command(
  OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${manifests})

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS web/src/* example/*)
set(assets ${PROJECT_BINARY_DIR}/generated/viewer_assets.cc)
add_custom_command(
  OUTPUT ${assets}
  COMMAND ${NODE} ${web}/build.js ${assets}
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/packages.stamp ${web}/build.js ${web}/tsconfig.json
          ${page_sources})
target_sources(unspool_viewer PRIVATE ${assets})
set_source_files_properties(${assets} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
