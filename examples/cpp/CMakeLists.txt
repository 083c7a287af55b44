# cargo xtask capi --install PREFIX
# cmake -S examples/cpp -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(recfeed_examples C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(recfeed REQUIRED)

add_executable(checksum checksum.cpp)
target_link_libraries(checksum PRIVATE recfeed::shared)

add_executable(resume resume.cpp)
target_link_libraries(resume PRIVATE recfeed::static)

# Add LibTorch's folder to CMAKE_PREFIX_PATH, and give -DWITH_TORCH=ON.
if(WITH_TORCH)
  find_package(Torch REQUIRED)
  add_executable(libtorch libtorch.cpp)
  target_link_libraries(libtorch PRIVATE recfeed::shared ${TORCH_LIBRARIES})
endif()
