#include "sppark_peer.h"

#include <cstring>
#include <memory>
#include <stdexcept>

// sppark's headers depend on their order, and on the names between them.
// clang-format off
#define FEATURE_BLS12_381
#include <ff/bls12-381.hpp>
#include <ec/jacobian_t.hpp>
#include <ec/xyzz_t.hpp>
using point_t = jacobian_t<fp_t>;
using bucket_t = xyzz_t<fp_t>;
using affine_t = bucket_t::affine_t;
using scalar_t = fr_t;
#include <msm/pippenger.cuh>
#include <ntt/ntt.cuh>
#include <util/all_gpus.cpp>
// clang-format on

template <class T>
struct OnCard {
  const T* values;
  const T& operator[](size_t i) const { return values[i]; }
};

template <class T>
struct is_device_ptr<OnCard<T>> : std::true_type {};

namespace peer {

#ifndef __CUDA_ARCH__

std::function<Jacobian()> make_msm(const void* points, const void* scalars, size_t count) {
  const auto msm = std::make_shared<msm_t<bucket_t, point_t, affine_t, scalar_t>>(nullptr, count);
  return [=] {
    point_t sum;
    const RustError error =
        msm->invoke(sum, OnCard<affine_t>{static_cast<const affine_t*>(points)}, count,
                    OnCard<scalar_t>{static_cast<const scalar_t*>(scalars)});
    if (error.code != 0) throw std::runtime_error("sppark's MSM failed");
    Jacobian words;
    std::memcpy(words.data(), &sum, sizeof(words));
    return words;
  };
}

void ntt(void* data, uint32_t log_size) {
  const gpu_t& gpu = select_gpu();
  NTT::Base_dev_ptr(gpu, static_cast<fr_t*>(data), log_size, NTT::InputOutputOrder::RN,
                    NTT::Direction::forward, NTT::Type::standard);
  gpu.sync();
}

#endif

}  // namespace peer
