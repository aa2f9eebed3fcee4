# The front door; CMake does the building.
PYTHON ?= /usr/bin/python3
BUILD ?= $(if $(SAN),build-san,build)
JOBS ?= $(shell nproc)

.PHONY: all test format lint

all: $(BUILD)/CMakeCache.txt
	@cmake --build $(BUILD) -j $(JOBS)

$(BUILD)/CMakeCache.txt:
	cmake -S . -B $(BUILD) -G Ninja -DARCPROF_SANITIZE=$(if $(SAN),ON,OFF) $(CMAKE_FLAGS)

test: all
	@cmake --build $(BUILD) -j $(JOBS) --target unit-tests
	ARCPROF_BUILD=$(BUILD) $(PYTHON) -m pytest -q -m '$(if $(SAN),sanitized,not programs)' $(if $(T),-k '$(T)')

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cc' '*.cpp' | xargs clang-format -i
