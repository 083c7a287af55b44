# After find_package(recfeed), link recfeed::shared or recfeed::static.
if(TARGET recfeed::shared)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(_recfeed_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(recfeed::shared SHARED IMPORTED)
add_library(recfeed::static STATIC IMPORTED)
set_target_properties(recfeed::shared recfeed::static PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_recfeed_prefix}/include")
set_target_properties(recfeed::shared PROPERTIES
  IMPORTED_LOCATION "${_recfeed_prefix}/lib/${CMAKE_SHARED_LIBRARY_PREFIX}recfeed_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set_target_properties(recfeed::static PROPERTIES
  IMPORTED_LOCATION "${_recfeed_prefix}/lib/${CMAKE_STATIC_LIBRARY_PREFIX}recfeed_c${CMAKE_STATIC_LIBRARY_SUFFIX}")

if(WIN32)
  set_target_properties(recfeed::shared PROPERTIES IMPORTED_IMPLIB "${_recfeed_prefix}/lib/recfeed_c.dll.lib")
  target_link_libraries(recfeed::static INTERFACE advapi32 bcrypt crypt32 ntdll userenv ws2_32)
elseif(APPLE)
  target_link_libraries(recfeed::static INTERFACE "-framework CoreFoundation" "-framework Security")
else()
  target_link_libraries(recfeed::static INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
endif()
unset(_recfeed_prefix)
