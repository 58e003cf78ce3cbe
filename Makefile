# The front door to CMake. Each target first installs what it needs: see scripts/setup.

BUILD ?= build
# Such as -DCUZK_CUDA_ARCHITECTURES=90.
CMAKE_FLAGS ?=
KIND ?= porep
SIZE ?=
PREFIX ?= /usr/local
# OFF makes a package without CUDA.
CUDA ?= ON
# Turing, A100, RTX 30, RTX 40 and L40, H100, B200, RTX 50, and PTX for later cards.
EVERY_CARD = 75-real;80-real;86-real;89-real;90-real;100-real;120

CONFIGURE = cmake -S . -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
# The kernels are still compiled, as plain C++. See also cmake/Unity.cmake.
QUICK = -DCUZK_CUDA=OFF -DCMAKE_UNITY_BUILD=ON
QUICK_GO = "$(CURDIR)/scripts/quick-go"
# One more test runs than there are cores, since many of them mostly wait.
CTEST = ctest --output-on-failure --no-tests=error --timeout 1200 -j "$$(($$(nproc) + 1))"
export CUZK_BIN = $(abspath $(BUILD))/bin

.PHONY: programs configure install package test demo lint sanitize conformance fuzz
.PHONY: conformance-tools curio-client curio-check gpu-check cuda clean
.NOTPARALLEL:

programs: configure
	cmake --build $(BUILD) --target cuzk cuzk-bench

configure:
	@scripts/setup build
	$(CONFIGURE) -B $(BUILD)

# Under sudo it installs what has been built, since root would find neither cargo nor nvcc.
install: $(if $(and $(SUDO_USER),$(wildcard $(BUILD)/bin/cuzk)),,programs)
	cmake --install $(BUILD) --prefix $(PREFIX) --strip
	@[ -n "$(DESTDIR)" ] || CUZK_PREFIX=$(PREFIX) deploy/after-install

package:
	@scripts/setup build package
	$(CONFIGURE) -B $(BUILD)/package -DCUZK_TESTS=OFF -DCUZK_CUDA=$(CUDA) -DCUZK_CUDA_REQUIRED=$(CUDA) \
	  '-DCUZK_CUDA_ARCHITECTURES=$(EVERY_CARD)'
	cmake --build $(BUILD)/package
	$(if $(filter OFF,$(CUDA)),,scripts/check-kernels $(BUILD)/package/bin/cuzk)
	scripts/package $(BUILD)/package $(if $(filter OFF,$(CUDA)),--any-cuda)

test: configure
	cmake --build $(BUILD)
	$(CTEST) --test-dir $(BUILD)

demo:
	@scripts/setup cuda-if-card
	@$(MAKE) --no-print-directory programs
	@scripts/demo $(BUILD)/demo $(KIND) $(SIZE)

lint:
	@scripts/setup build lint rust go
	$(CONFIGURE) -B $(BUILD)/lint -DCUZK_CUDA=OFF -DCMAKE_UNITY_BUILD=OFF
	cmake --build $(BUILD)/lint --target api_sources cuzk_version
	CARGO_TARGET_DIR=$${CARGO_TARGET_DIR:-$(abspath $(BUILD))/conformance} scripts/lint $(BUILD)/lint

# Left out: the largest circuits and the long sweeps of pure functions, which would take minutes.
NOT_SANITIZED := ^e2e|/(porep|snap|window)_..GiB|Slowdowns.(Fifteen|AreNamedAmid|AThousand)|Plans.FitTheir
NO_DESCRIPTORS := LackOfDescriptors
SANITIZE = CC=clang CXX=clang++ $(CONFIGURE) $(QUICK) -DCUZK_WERROR=OFF
sanitize:
	@scripts/setup build clang
	$(SANITIZE) -B $(BUILD)/sanitize -DCUZK_SANITIZE=address,undefined
	cmake --build $(BUILD)/sanitize --target unit_tests
	$(CTEST) --test-dir $(BUILD)/sanitize --exclude-regex '$(NOT_SANITIZED)|$(NO_DESCRIPTORS)'
	UBSAN_OPTIONS='suppressions="$(CURDIR)/cmake/without-descriptors.supp"' \
	  $(CTEST) --test-dir $(BUILD)/sanitize --tests-regex '$(NO_DESCRIPTORS)'
	$(SANITIZE) -B $(BUILD)/threads -DCUZK_SANITIZE=thread
	scripts/race-check $(BUILD)/threads

conformance: programs conformance-tools
	tests/conformance/run

conformance-tools:
	@scripts/setup rust go
	tests/conformance/run --build-only

# `make test` skips these tests until their client has been built here.
curio-client:
	@scripts/setup go
	cd tests/curio && $(QUICK_GO) vet . && $(QUICK_GO) build -o $(CUZK_BIN)/cuzk-curio .

curio-check: programs curio-client
	$(CTEST) --test-dir $(BUILD) --tests-regex '^e2e.curio'

fuzz:
	@scripts/setup build clang
	tests/fuzz/run --build $(BUILD)/fuzz

gpu-check: configure
	@scripts/setup rust
	cmake --build $(BUILD)
	scripts/gpu-check --build $(abspath $(BUILD))

# A CUDA compiler that suits the driver and GCC, unless there is one. Later builds find it.
cuda:
	@scripts/setup cuda

clean:
	rm -rf $(BUILD)
