# The front door; CMake does the building. `make help` lists the targets.
PYTHON ?= /usr/bin/python3
BUILD ?= $(if $(SAN),build-san,build)
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CPUS ?= $(shell uname -m | sed "s/x86_64/& aarch64/")

NEED = scripts/install-packages.sh
PYTEST = ARCPROF_BUILD=$(BUILD) $(PYTHON) -m pytest -q -n $(if $(T),0,$(JOBS)) $(if $(T),-k '$(T)')
CONFIGURE = $(if $(SAN),-DARCPROF_SANITIZE=ON) $(CMAKE_FLAGS)

.PHONY: all configure help demo test test-build test-programs test-arm test-package golden bench \
	fuzz format lint install package compile_commands.json clean
MAKEFLAGS += --no-print-directory

all: configure ## build build/arcprof; CMAKE_FLAGS=... reaches CMake
	@cmake --build $(BUILD) -j $(JOBS)

configure:
	@scripts/configure.sh $(BUILD) $(CONFIGURE)

help: ## list these targets
	@sed -n 's/^\([a-z_.-]*\):.*## /\1\t/p' Makefile | expand -t 24

demo: ## install what is missing, build, and profile examples/wordcount.c
	@$(NEED) build web asm demo
	@$(MAKE) all
	@scripts/demo.sh $(BUILD)

test-build:
	@$(NEED) build web asm test
	@$(MAKE) all
	@cmake --build $(BUILD) -j $(JOBS) --target unit-tests
	@$(if $(SAN),,scripts/install-languages.sh $(abspath $(BUILD))/languages)

test: test-build ## run the tests; T=word chooses some, SAN=1 uses ASan and UBSan
	$(PYTEST) -m '$(if $(SAN),sanitized and )not programs'

test-programs: test-build ## profile large real programs
	@$(NEED) programs
	$(PYTEST) -m programs

test-arm: ## test the AArch64 port under QEMU; M=machine and T=word choose, SHORT=1 is CI's part
	@$(NEED) build web arm
	@$(MAKE) all
	@cmake --build $(BUILD) -j $(JOBS) --target stacks-tool a64-tool
	@JOBS=$(JOBS) PYTHON=$(PYTHON) T='$(T)' scripts/arm/test.sh $(BUILD) $(if $(SHORT),short,$(M))

test-package: package ## run each tarball on glibc 2.28, under QEMU if it is for another CPU
	@$(NEED) arm
	@for cpu in $(CPUS); do \
		ARCPROF_BUILD=$(BUILD) $$([ $$cpu = $$(uname -m) ] || echo scripts/arm/machine.sh max) \
			$(PYTHON) -m pytest -q tests/package || exit; \
	done

golden: ## rewrite tests/golden from today's output
	@ARCPROF_UPDATE_GOLDEN=1 $(MAKE) test

bench: ## measure speed and memory; B=suite chooses one, BENCH_FLAGS=--help lists more
	@$(NEED) build bench $(if $(filter-out arm,$(B)),,arm)
	@$(MAKE) all
	$(PYTHON) -m bench --build $(BUILD) $(BENCH_FLAGS) $(B)

fuzz: ## fuzz each parser for FUZZ_SECONDS=600; F=name chooses some
	@$(NEED) build fuzz
	@$(MAKE) all
	@JOBS=$(JOBS) fuzz/run.sh $(BUILD) $(or $(FUZZ_SECONDS),600) $(F)

format: ## lay out the code
	@scripts/lint.sh rewrite

lint: configure ## check layout, run the linters and type checkers; L=check chooses some
	@$(NEED) web lint
	@BUILD=$(BUILD) JOBS=$(JOBS) PYTHON=$(PYTHON) scripts/lint.sh $(L)

install: all ## install under PREFIX (and DESTDIR)
	cmake --install $(BUILD) --prefix "$$(echo '$(PREFIX)' | sed "s|^~/|$$HOME/|")"

package: ## make a Debian package, and tarballs for CPUS="x86_64 aarch64", in build/package
	@$(NEED) build web package
	@$(MAKE) all
	@packaging/deb.sh $(BUILD)
	@for cpu in $(CPUS); do JOBS=$(JOBS) packaging/tarball.sh $(BUILD) $$cpu || exit; done

compile_commands.json: configure ## for editors and clang-tidy
	ln -sf $(BUILD)/compile_commands.json $@

clean: ## remove all that was built
	rm -rf build build-san $(BUILD) $(BUILD)-arm compile_commands.json web/node_modules
