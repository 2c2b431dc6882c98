function(tamis_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cc")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# The library behind include/tamis.
tamis_sources(sources util text mail model store classifier)
add_library(tamis_library STATIC ${sources})
tamis_compile_by_folder(tamis_library)
add_library(tamis::tamis ALIAS tamis_library)
set_target_properties(tamis_library PROPERTIES OUTPUT_NAME tamis EXPORT_NAME tamis)
target_compile_features(tamis_library PUBLIC cxx_std_20)
target_include_directories(tamis_library
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tamis_library
  PUBLIC absl::status absl::statusor
  PRIVATE absl::btree absl::flat_hash_map absl::flat_hash_set absl::strings
          absl::time fmt::fmt-header-only simdjson::simdjson PkgConfig::tamis_libraries
          Threads::Threads)
if(TAMIS_XXHASH_DISPATCH)
  set_source_files_properties(util/hash.cc PROPERTIES
    COMPILE_DEFINITIONS TAMIS_XXHASH_DISPATCH)
endif()

# A style sheet or page is included in the source as a string literal.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.css *.html *.js)
foreach(asset IN LISTS assets)
  file(READ ${asset} text)
  file(CONFIGURE OUTPUT ${asset}.inc CONTENT "R\"asset(@text@)asset\"" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
endforeach()

# The front ends, which the program and the tests share.
tamis_sources(sources input output eval server)
add_library(tamis_front STATIC ${sources})
tamis_compile_by_folder(tamis_front)
target_include_directories(tamis_front PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(tamis_front PUBLIC TAMIS_VERSION="${PROJECT_VERSION}")
target_link_libraries(tamis_front PUBLIC
  tamis_library absl::flat_hash_map absl::strings absl::time Boost::headers
  fmt::fmt-header-only nlohmann_json::nlohmann_json simdjson::simdjson
  PkgConfig::tamis_compression PkgConfig::tamis_libraries Threads::Threads)
