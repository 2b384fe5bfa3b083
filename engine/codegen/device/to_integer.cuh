// These truncate and saturate, and NaN gives 0. A plain cast is undefined out of range.
__device__ int to_int32(float x) { return x != x ? 0 : __float2int_rz(x); }
__device__ int to_int32(double x) { return x != x ? 0 : __double2int_rz(x); }
__device__ long long to_int64(float x) { return x != x ? 0 : __float2ll_rz(x); }
__device__ long long to_int64(double x) { return x != x ? 0 : __double2ll_rz(x); }
