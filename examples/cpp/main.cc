// Sends a study to a myofield server, prints its numbers, and writes the mesh at ED.
//
//   myofield_client ADDRESS OUT.obj FILE...
//
// The files are one study's DICOM, or OBJ contour points with one file for each phase.
// Tensors are little-endian, as this program takes its machine to be.

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "myofield/v1/reconstruction.grpc.pb.h"

namespace v1 = myofield::v1;

namespace {

void AddPoints(std::istream& obj, v1::Phase* phase) {
  std::vector<float> values;
  for (std::string line, kind; std::getline(obj, line);) {
    std::istringstream words(line);
    float x, y, z;
    if (words >> kind >> x >> y >> z && kind == "v") values.insert(values.end(), {x, y, z});
  }
  v1::Tensor* points = phase->mutable_points()->mutable_points_mm();
  points->set_data_type(v1::DATA_TYPE_FLOAT32);
  points->add_shape(values.size() / 3);
  points->add_shape(3);
  points->set_data(values.data(), values.size() * sizeof(float));
}

template <typename Value>
std::vector<Value> ValuesOf(const v1::Tensor& tensor) {
  std::vector<Value> values(tensor.data().size() / sizeof(Value));
  std::memcpy(values.data(), tensor.data().data(), values.size() * sizeof(Value));
  return values;
}

bool WriteEdMesh(const v1::ReconstructResponse& response, const char* path) {
  const auto vertices = ValuesOf<float>(response.vertices_mm());
  const auto faces = ValuesOf<int32_t>(response.faces());
  const size_t per_phase = 3 * response.vertices_mm().shape(1);
  const size_t first = response.report().ed_phase() * per_phase;
  std::ofstream obj(path);
  for (size_t i = first; i < first + per_phase; i += 3) {
    obj << "v " << vertices[i] << ' ' << vertices[i + 1] << ' ' << vertices[i + 2] << '\n';
  }
  for (size_t i = 0; i < faces.size(); i += 3) {
    obj << "f " << faces[i] + 1 << ' ' << faces[i + 1] + 1 << ' ' << faces[i + 2] + 1 << '\n';
  }
  return obj.flush().good();
}

int Fail(const std::string& cause) {
  std::cerr << "error: " << cause << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return Fail("usage: myofield_client ADDRESS OUT.obj FILE...");

  v1::ReconstructRequest request;
  request.set_omit_dicom_results(true);
  for (int i = 3; i < argc; ++i) {
    std::ifstream file(argv[i], std::ios::binary);
    if (!file) return Fail(std::string("cannot read ") + argv[i]);
    if (std::filesystem::path(argv[i]).extension() == ".obj") {
      AddPoints(file, request.mutable_study()->add_phases());
    } else {
      request.mutable_study()->add_dicom_instances()->assign(std::istreambuf_iterator(file), {});
    }
  }

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // a web proxy must not be sent studies
  const auto stub = v1::ReconstructionService::NewStub(
      grpc::CreateCustomChannel(argv[1], grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
  v1::ReconstructResponse response;
  const grpc::Status status = stub->Reconstruct(&context, request, &response);
  if (!status.ok()) return Fail(status.error_message());

  const v1::Report& report = response.report();
  std::cout << "EDV " << report.edv_ml() << " ml\nmass " << report.mass_g() << " g\n";
  if (report.has_ef_percent()) std::cout << "EF " << report.ef_percent() << " %\n";
  for (const std::string& warning : report.warnings()) std::cerr << "warning: " << warning << '\n';
  return WriteEdMesh(response, argv[2]) ? 0 : Fail(std::string("cannot write ") + argv[2]);
}
