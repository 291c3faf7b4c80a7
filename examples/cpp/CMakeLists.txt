cmake_minimum_required(VERSION 3.16)
project(myofield_client CXX)
set(CMAKE_CXX_STANDARD 17)

set(MYOFIELD_PROTOS "${CMAKE_CURRENT_SOURCE_DIR}/../../protos"
    CACHE PATH "The folder that holds myofield/v1/reconstruction.proto")

find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(proto "${MYOFIELD_PROTOS}/myofield/v1/reconstruction.proto")
set(stubs myofield/v1/reconstruction.pb.cc myofield/v1/reconstruction.grpc.pb.cc)
add_custom_command(
  OUTPUT ${stubs}
  COMMAND "${PROTOC}" -I "${MYOFIELD_PROTOS}" --cpp_out=. --grpc_out=.
          "--plugin=protoc-gen-grpc=${GRPC_PLUGIN}" "${proto}"
  DEPENDS "${proto}")

add_executable(myofield_client main.cc ${stubs})
target_include_directories(myofield_client PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(myofield_client PRIVATE PkgConfig::GRPC)
