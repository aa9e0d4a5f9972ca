# make setup   the virtual environment, the encoder and the compiled graphs; EXTRAS=none for a robot
# make demo    the embedded clip through the nodes; SOURCE=0 for a webcam, SOURCE=path for a video, bag or folder
# make test    lint, types, import rules, colcon build and colcon test

SOURCE ?= demo
OVERLAY ?= runs/demo.mp4
EXTRAS ?= all
export PYTHON SOURCE OVERLAY EXTRAS

BIN := .venv/bin
INSTALLED := .venv/.installed-$(or $(ROS_DISTRO),wheels)$(if $(filter none,$(EXTRAS)),-robot)
WARM := .venv/.warm

.PHONY: setup demo lint build test
MAKEFLAGS += --jobs=2

setup: $(WARM)

$(INSTALLED): setup.py .python-version $(wildcard requirements/* scripts/*.sh)
	@scripts/setup.sh
	@touch $@

# One run over the clip fetches the encoder and compiles every network, so that the nodes start at once.
$(WARM): $(INSTALLED) $(shell find recap_ros -name '*.py' -o -name '*.safetensors')
	@echo "setup: fetching the encoder and compiling the networks"
	@$(BIN)/recap run demo >/dev/null
	@touch $@

demo: setup
	@$(BIN)/recap_demo --source="$$SOURCE" --overlay="$$OVERLAY" $(ARGS)

lint: $(INSTALLED)
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

build: $(INSTALLED)
	$(BIN)/python -m colcon build --symlink-install --paths .

# `colcon test` exits 0 on failures, and `colcon test-result` does when no test ran.
test: lint setup build
	rm -f build/recap_ros/pytest.xml
	OMP_NUM_THREADS=1 $(BIN)/python -m colcon test --paths . --event-handlers console_direct+ \
		--pytest-args --numprocesses=2 --dist=loadfile
	$(BIN)/python -m colcon test-result --verbose
	@grep -q '<testcase ' build/recap_ros/pytest.xml || { echo "no test ran" >&2; exit 1; }
