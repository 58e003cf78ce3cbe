// Each kind's circuit, written once for both builders. Under the Assigner, a vanilla proof that
// breaks a row fails with kInvalidInput.
#pragma once

#include "filecoin/statement.h"
#include "r1cs/assigner.h"
#include "r1cs/recorder.h"

namespace cuzk {

template <class B>
void synthesize(B& builder, const Shape& shape, const PorepInput& input, size_t partition);
template <class B>
void synthesize(B& builder, const Shape& shape, const PostInput& input, size_t partition);
template <class B>
void synthesize(B& builder, const Shape& shape, const SnapInput& input, size_t partition);

// Inputs for the Recorder: one partition whose lists have the right lengths and hold zeros.
PorepInput blank_porep(const Shape& shape);
PostInput blank_post(const Shape& shape);
SnapInput blank_snap(const Shape& shape);

}  // namespace cuzk
