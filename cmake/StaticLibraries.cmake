# A mail server may start `tamis filter` for each message, and loading sixty
# shared libraries takes longer than the verdict. This links their archives into
# `target`, and the linker's --as-needed then drops the shared forms. They need
# each other, so it takes all or none. fmt and simdjson come only shared.
function(tamis_link_archives target)
  pkg_check_modules(tamis_glib REQUIRED QUIET glib-2.0)
  list(REMOVE_ITEM tamis_glib_STATIC_LIBRARIES m pthread atomic)
  set(archives)
  foreach(name IN ITEMS absl_base archive boost_program_options bz2 csv hiredis
      icudata icui18n icuuc idn2 lzma nettle psl re2 unistring xxhash z zstd
      ${tamis_glib_STATIC_LIBRARIES})
    find_library(TAMIS_ARCHIVE_${name} lib${name}.a)
    mark_as_advanced(TAMIS_ARCHIVE_${name})
    if(NOT TAMIS_ARCHIVE_${name})
      message(STATUS "There is no lib${name}.a, so tamis will start more slowly")
      return()
    endif()
    list(APPEND archives ${TAMIS_ARCHIVE_${name}})
  endforeach()
  cmake_path(GET TAMIS_ARCHIVE_absl_base PARENT_PATH folder)
  file(GLOB abseil ${folder}/libabsl_*.a)
  target_link_libraries(${target} PRIVATE
    -Wl,--start-group ${archives} ${abseil} -Wl,--end-group)
endfunction()
