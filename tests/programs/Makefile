# Builds the test programs into $(OUT). They are never built with sanitizers, which use ptrace.
FLAGS = -O2 -g -pthread -D_GNU_SOURCE -Wall -Wextra -Werror -fno-optimize-sibling-calls \
	-I../../include
PLAIN = $(filter-out library ranks traffic chatter regions hinder faults,$(basename $(wildcard *.c)))
VARIANTS = split-nopie tricky-nopie split-static split-stripped split-lld library.so shapes leaves \
	files-static nest-static nest-lld blend-lld nest-dwarf4 nest-split orbit relax \
	ranks.openmpi ranks.mpich hinder.so faults.so traffic.openmpi traffic.mpich \
	chatter.openmpi bindings.openmpi bindings.mpich regions.gcc regions.clang contends-static \
	heap heap-static heap-jemalloc heap-tcmalloc heap-jemalloc-static heap-tcmalloc-static

all: $(addprefix $(OUT)/,$(PLAIN) $(VARIANTS))

$(OUT)/%: %.c program.h
	$(CC) $(FLAGS) -o $@ $< -ldl
$(OUT)/points: ../../include/expsh/trace.h
$(OUT)/%-nopie: %.c program.h
	$(CC) $(FLAGS) -fno-pie -no-pie -o $@ $<
$(OUT)/%-static: %.c program.h
	$(CC) $(FLAGS) -static -o $@ $<
# With no C library, this needs no 32-bit packages.
$(OUT)/narrow: narrow.c
	$(CC) -m32 -O1 -static -nostdlib -ffreestanding -fno-pie -no-pie -fno-stack-protector -o $@ $<
$(OUT)/split-stripped: split.c program.h
	$(CC) $(FLAGS) -s -o $@ $<
$(OUT)/%-lld: %.c program.h
	clang $(FLAGS) -fuse-ld=lld -o $@ $<
$(OUT)/%.so: %.c
	$(CC) $(FLAGS) -shared -fPIC -o $@ $<
$(OUT)/ranks.%: ranks.c program.h
	mpicc.$* $(FLAGS) -o $@ $<
$(OUT)/traffic.%: traffic.c program.h
	mpicc.$* $(FLAGS) -o $@ $<
$(OUT)/chatter.%: chatter.c program.h
	mpicc.$* $(FLAGS) -o $@ $<
$(OUT)/bindings.%: bindings.F90
	mkdir -p $@.modules
	mpifort.$* -O1 -g -w -fno-inline -ffree-line-length-none -fallow-argument-mismatch \
		-J $@.modules -o $@ $<
$(OUT)/regions.%: regions.c program.h
	$* $(FLAGS) -fopenmp -o $@ $<
$(OUT)/heap-static: heap.cpp
	$(CXX) $(FLAGS) -static -o $@ $<
$(OUT)/heap-jemalloc: heap.cpp
	$(CXX) $(FLAGS) -o $@ $< -ljemalloc
$(OUT)/heap-tcmalloc: heap.cpp
	$(CXX) $(FLAGS) -o $@ $< -ltcmalloc_minimal
$(OUT)/heap-jemalloc-static: heap.cpp
	$(CXX) $(FLAGS) -o $@ $< -l:libjemalloc_pic.a
$(OUT)/heap-tcmalloc-static: heap.cpp
	$(CXX) $(FLAGS) -o $@ $< -l:libtcmalloc_minimal.a
$(OUT)/%: %.cpp
	$(CXX) $(FLAGS) -o $@ $<
$(OUT)/%-dwarf4: %.c program.h
	$(CC) $(FLAGS) -gdwarf-4 -fno-pie -no-pie -o $@ $<
$(OUT)/%-split: %.c program.h
	$(CC) $(FLAGS) -gsplit-dwarf -o $@ $<
$(OUT)/%: %.rs
	/usr/bin/rustc -O -g -o $@ $<
$(OUT)/%: %.f90
	gfortran -O2 -g -fopenmp -fno-inline -J $(OUT) -o $@ $<
