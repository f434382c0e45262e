// Calls that need only succeed. No header declares them here, so their arguments can be left out.
#define ONMT_SUCCEEDS(function) \
  extern "C" int function() { return 0; }

// NOLINTBEGIN(bugprone-reserved-identifier): these names are CUDA's.
ONMT_SUCCEEDS(__cudaRegisterFatBinaryEnd)
ONMT_SUCCEEDS(__cudaRegisterVar)
ONMT_SUCCEEDS(__cudaUnregisterFatBinary)
// NOLINTEND(bugprone-reserved-identifier)

ONMT_SUCCEEDS(cudaEventQuery)
ONMT_SUCCEEDS(cudaFuncSetAttribute)
ONMT_SUCCEEDS(cudaSetDevice)
ONMT_SUCCEEDS(cudaThreadExchangeStreamCaptureMode)

ONMT_SUCCEEDS(cuMemAddressFree)
ONMT_SUCCEEDS(cuMemMap)
ONMT_SUCCEEDS(cuMemSetAccess)
ONMT_SUCCEEDS(cuMemUnmap)

ONMT_SUCCEEDS(cublasDestroy_v2)
ONMT_SUCCEEDS(cublasGetMathMode)
ONMT_SUCCEEDS(cublasGetPointerMode_v2)
ONMT_SUCCEEDS(cublasSetMathMode)
ONMT_SUCCEEDS(cublasSetPointerMode_v2)
ONMT_SUCCEEDS(cublasSetStream_v2)
ONMT_SUCCEEDS(cublasSetWorkspace_v2)
ONMT_SUCCEEDS(cublasLtMatmulDescDestroy)
ONMT_SUCCEEDS(cublasLtMatmulDescSetAttribute)
ONMT_SUCCEEDS(cublasLtMatmulPreferenceDestroy)
ONMT_SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
ONMT_SUCCEEDS(cublasLtMatrixLayoutDestroy)
ONMT_SUCCEEDS(cublasLtMatrixLayoutSetAttribute)

ONMT_SUCCEEDS(nvmlDeviceGetGpuFabricInfoV)
ONMT_SUCCEEDS(nvmlDeviceGetHandleByPciBusId_v2)
ONMT_SUCCEEDS(nvmlDeviceGetNvLinkRemoteDeviceType)
ONMT_SUCCEEDS(nvmlDeviceGetNvLinkRemotePciInfo_v2)
