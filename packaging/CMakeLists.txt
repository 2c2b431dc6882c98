# `cmake --install` installs the components "program" and "library". The Debian
# package has "program" and "system", and a wheel "program" and "python".

set(manual ${CMAKE_CURRENT_BINARY_DIR}/tamis.1)
add_custom_command(OUTPUT ${manual}.gz
  COMMAND ${CMAKE_COMMAND} -DTAMIS=$<TARGET_FILE:tamis> -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${manual} -P ${CMAKE_CURRENT_SOURCE_DIR}/Manual.cmake
  DEPENDS tamis Manual.cmake tamis.1.in)
add_custom_target(manual ALL DEPENDS ${manual}.gz)

# Debian's slim images keep no file in /usr/share/doc but one of this name.
set(notices ${CMAKE_CURRENT_BINARY_DIR}/copyright)
if(TAMIS_BUILD_PYTHON)
  set(binding pybind11-dev)
endif()
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/tools/print-notices ${binding}
  OUTPUT_FILE ${notices} COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  notices.txt ../tools/print-notices ../tools/install-dependencies)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS tamis)
install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME tamis)
install(PROGRAMS learn-read-mail ../tools/spark_job.py DESTINATION ${data}/tamis)
install(DIRECTORY dovecot rspamd DESTINATION ${data}/tamis USE_SOURCE_PERMISSIONS)
install(FILES ../README.md ../CHANGELOG.md ${notices} TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/tamis)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(tamisConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tamis_library EXPORT tamisTargets)
install(DIRECTORY ../include/tamis TYPE INCLUDE)
install(EXPORT tamisTargets NAMESPACE tamis:: DESTINATION ${config})
install(FILES tamisConfig.cmake ../cmake/LibraryDependencies.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/tamisConfigVersion.cmake DESTINATION ${config})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME system)
file(READ systemd/hardening.conf hardening)
foreach(unit tamis.service tamis-learn-read-mail.service)
  configure_file(systemd/${unit}.in ${unit} @ONLY)
  list(APPEND units ${CMAKE_CURRENT_BINARY_DIR}/${unit})
endforeach()
install(FILES ${units} systemd/tamis-learn-read-mail.timer
  DESTINATION /lib/systemd/system EXCLUDE_FROM_ALL)
install(FILES tamis.conf learn-read-mail.conf DESTINATION /etc/tamis EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tamis maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL program system)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION mail)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Tamis filters mail for Postfix, Exim, Dovecot and procmail, and scores text and
tables in batch or over a socket. It learns online, and every lesson can be undone.")
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS spamc)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
include(CPack)
