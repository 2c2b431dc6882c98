# libpsl calls libidn2 and libunistring only for a list that is read from a file,
# and libarchive calls Nettle only once it has a passphrase. Tamis gives neither,
# so stubs keep these libraries, which are under the LGPL, out of `target`.
# The other arguments are the archives that it links.
function(tamis_stub_unused_libraries target)
  execute_process(COMMAND ${CMAKE_NM} -u ${ARGN}
    OUTPUT_VARIABLE undefined ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " (idn2|nettle|u8|uninorm)_[a-z0-9_]+" stubs "${undefined}")
  list(REMOVE_DUPLICATES stubs)
  list(TRANSFORM stubs PREPEND "__attribute__((visibility(\"hidden\"))) void")
  list(TRANSFORM stubs APPEND "(void) { __builtin_trap()@semicolon@ }")
  list(JOIN stubs "\n" stubs)
  set(semicolon ";")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_stubs.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "${stubs}\n" @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()

# Links the archives of the named libraries into `target`, and the linker's
# --as-needed then drops their shared forms. They need each other, so it takes
# all or none. "absl" stands for all of Abseil's.
function(tamis_link_archives target)
  if(NOT TAMIS_STATIC OR TAMIS_SANITIZE)
    return()
  endif()
  set(archives)
  list(TRANSFORM ARGN REPLACE "^absl$" absl_base)
  foreach(name IN LISTS ARGN)
    find_library(TAMIS_ARCHIVE_${name} lib${name}.a)
    mark_as_advanced(TAMIS_ARCHIVE_${name})
    if(NOT TAMIS_ARCHIVE_${name})
      message(STATUS "There is no lib${name}.a, so ${target} links shared libraries")
      return()
    endif()
    list(APPEND archives ${TAMIS_ARCHIVE_${name}})
  endforeach()
  tamis_stub_unused_libraries(${target} ${archives})
  if(absl_base IN_LIST ARGN)
    cmake_path(GET TAMIS_ARCHIVE_absl_base PARENT_PATH folder)
    file(GLOB abseil ${folder}/libabsl_*.a)
    list(APPEND archives ${abseil})
  endif()
  target_link_libraries(${target} PRIVATE -Wl,--start-group ${archives} -Wl,--end-group)
endfunction()

# A mail server may start `tamis filter` for each message, and loading sixty
# shared libraries takes longer than the verdict. Highway and simdjson come only
# shared.
set(TAMIS_PROGRAM_ARCHIVES absl archive boost_program_options bz2 expat
  hiredis icudata icui18n icuuc lzma psl re2 xxhash z zstd)
