// Preloaded, these have MKL choose its kernels by a processor's instructions, whoever made it.
int mkl_serv_intel_cpu(void) { return 1; }
int mkl_serv_intel_cpu_true(void) { return 1; }
int mkl_serv_cpuiszen(void) { return 0; }
