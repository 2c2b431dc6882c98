add_executable(tamis_load load.cc)
target_link_libraries(tamis_load PRIVATE tamis_front Boost::program_options)
