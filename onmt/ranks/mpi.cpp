// MPI is loaded only under its launcher: its libraries take over signals and hook the allocator,
// and most users have none. Any library with MPICH's binary interface will do.
#include "onmt/ranks/transport.h"

#if __has_include(<mpi.h>)
#define MPICH_SKIP_MPICXX
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#endif

#ifdef MPICH_VERSION

#include <dlfcn.h>

#include <cstdlib>

#define ONMT_MPI(name) reinterpret_cast<decltype(&(name))>(dlsym(library_, #name))

namespace onmt {
namespace {

// An error in any call, or a process that ends without closing, makes the launcher end all ranks.
class Mpi final : public Transport {
 public:
  explicit Mpi(void* library) : library_(library) {
    int granted = 0;
    ONMT_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  }

  int size() const {
    int ranks = 0;
    ONMT_MPI(MPI_Comm_size)(MPI_COMM_WORLD, &ranks);
    return ranks;
  }

  Poll start_sum(const at::Tensor& tensor) override {
    MPI_Request request{};
    const MPI_Datatype type = tensor.scalar_type() == at::kFloat ? MPI_FLOAT : MPI_DOUBLE;
    ONMT_MPI(MPI_Iallreduce)(MPI_IN_PLACE, tensor.data_ptr(), static_cast<int>(tensor.numel()),
                             type, MPI_SUM, MPI_COMM_WORLD, &request);
    return [test = ONMT_MPI(MPI_Test), request]() mutable {
      int done = 0;
      test(&request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    };
  }

  void close() override { ONMT_MPI(MPI_Finalize)(); }

 private:
  void* library_;
};

}  // namespace

std::unique_ptr<Transport> connect_mpi(const Placement& place) {
  const bool has_launcher =
      std::getenv("PMI_RANK") && place.launcher != Placement::Launcher::environment;
  void* library = has_launcher ? dlopen("libmpi.so.12", RTLD_NOW | RTLD_GLOBAL) : nullptr;
  if (library == nullptr) return nullptr;
  auto mpi = std::make_unique<Mpi>(library);
  if (mpi->size() == place.size) return mpi;
  mpi->close();
  return nullptr;
}

}  // namespace onmt

#else

std::unique_ptr<onmt::Transport> onmt::connect_mpi(const Placement& /*place*/) { return nullptr; }

#endif
