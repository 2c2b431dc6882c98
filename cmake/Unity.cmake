# Compiles the sources of each of `target`'s folders as one unit. Most of a small
# file's time goes to the libraries' headers, which are then read only once. In
# return, the private names within a folder must differ.
function(tamis_compile_by_folder target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${TAMIS_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC would otherwise inline less in a large unit than in its files alone.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=inline-unit-growth=200>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # A file that Highway includes again for each CPU stays alone. So does one
    # that brings an enum's short names into its whole namespace.
    file(STRINGS ${source} alone REGEX "hwy/foreach_target|^using enum")
    if(NOT alone)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME name)
      # Clang's analyser looks into included sources only under this name.
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${name})
    endif()
  endforeach()
endfunction()
