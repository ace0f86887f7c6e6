# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)

add_custom_command(
  OUTPUT unspool.1.gz
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-manual $<TARGET_FILE:unspool> > unspool.1
  COMMAND gzip -9nf unspool.1
  DEPENDS unspool write-manual)
add_custom_target(manual ALL DEPENDS unspool.1.gz)

set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS unspool)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/unspool.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME unspool)
install(FILES completion.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _unspool)
install(FILES completion.fish DESTINATION ${data}/fish/vendor_completions.d RENAME unspool.fish)
install(FILES unspool-agent.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The unspool maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling profiler that needs no rebuild, flags or root")
set(CPACK_PACKAGE_DESCRIPTION "Records whole, named stacks of native, Rust, Go, Python, Java and
JavaScript programs, writes pprof and collapsed stacks, and has a viewer.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded when first needed, so the linker's list lacks them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4, libdebuginfod1, libunwind8")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libc6-dbg")
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
