// One name for different code, as an autotuner makes it. -DFACTOR chooses the code.
extern "C" __global__ void tuned(float *data) {
  data[__builtin_amdgcn_workitem_id_x()] *= FACTOR;
}
