PYTHON ?= python3
BIN := .venv/bin
CORPUS ?= .demo/python.txt
WORDS ?= list error socket directory integer
WINDOWS_TESTS := tests/systems tests/cli tests/formats tests/curation/test_filter.py -k "not cluster"
# The tests of the kernels' cache start other Pythons, which a program under QEMU's user mode cannot do.
ARM_TESTS := tests/kernels --ignore tests/kernels/test_jit.py

.PHONY: demo test test-slow test-windows test-arm lint bench reference

.venv/core: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: .venv/core
	$(BIN)/pip install -q -e ".[all,dev]"
	touch $@

.demo/python.txt: demo/python_text.py | .venv/core
	mkdir -p .demo
	$(BIN)/python demo/python_text.py $@

ifeq ($(CORPUS),.demo/python.txt)
demo: .venv/core .demo/python.txt
	$(BIN)/w2vcli train --model sgns --tokenizer words --dim 50 --min-count 20 --epochs 15 --sample 5e-4 $(CORPUS) -o .demo/vectors.w2v
	$(BIN)/w2vcli query nn .demo/vectors.w2v -k 5 $(WORDS)
else
# The words asked about are five frequent ones of that text, unless WORDS names some.
demo: .venv/core
	mkdir -p .demo
	$(BIN)/w2vcli train --model sgns --tokenizer words "$(CORPUS)" -o .demo/vectors.w2v
	$(if $(filter file,$(origin WORDS)),$(BIN)/w2vcli convert .demo/vectors.w2v - --format glove --limit 300 \
		| tail -n 5 | cut -d' ' -f1,echo $(WORDS)) | $(BIN)/w2vcli query nn .demo/vectors.w2v -k 5
endif

test: .venv/dev
	$(BIN)/python -m pytest -q -n auto --dist loadgroup -m "not slow"

test-slow: .venv/dev
	$(BIN)/python -m pytest -q -n auto --dist loadgroup -m slow

# Other systems, from Debian on x86-64 with micromamba. TESTS names other tests, or gives pytest other arguments.
test-windows:
	PYTHON=$(PYTHON) tests/systems/windows.sh -q $(or $(TESTS),$(WINDOWS_TESTS))

test-arm:
	PYTHON=$(PYTHON) tests/systems/arm.sh -q $(or $(TESTS),$(ARM_TESTS))

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.11 ci --colors=off w2vcli/studies/page

# With W2VCLI_DATA, on Wikipedia and with quality; without it, on CORPUS.
bench: .venv/dev $(if $(W2VCLI_DATA),,$(CORPUS))
	$(if $(W2VCLI_DATA),,W2VCLI_CORPUS="$(CORPUS)") $(BIN)/python benchmarks/peers.py $(or $(CASES),skipgram cbow)
	$(if $(W2VCLI_DATA),,W2VCLI_CORPUS="$(CORPUS)") $(BIN)/python benchmarks/machine.py

reference: .venv/dev
	$(BIN)/python docs/make_reference.py > docs/commands.md
	$(BIN)/python docs/make_reference.py python > docs/python.md
