# Builds the test programs into $(OUT). They are never built with sanitizers, which use ptrace.
FLAGS = -O2 -g -pthread -D_GNU_SOURCE -Wall -Wextra -Werror -fno-optimize-sibling-calls \
	-I../../include
PLAIN = $(filter-out library ranks traffic chatter regions hinder faults hangs \
	parallel settings linked bounce amdahl,$(basename $(wildcard *.c)))
VARIANTS = split-nopie tricky-nopie split-static split-stripped split-lld library.so shapes leaves \
	files-static nest-static nest-lld blend-lld nest-dwarf4 nest-split orbit relax \
	ranks.openmpi ranks.mpich hinder.so faults.so traffic.openmpi traffic.mpich \
	chatter.openmpi chatter.mpich bindings.openmpi bindings.mpich regions.gcc regions.clang contends-static \
	heap heap-static heap-jemalloc heap-tcmalloc heap-jemalloc-static heap-tcmalloc-static \
	inside-gcc-O0 inside-clang-O0 inside-clang-O2 inside-stripped hangs.openmpi hangs.mpich \
	hangs-stripped.openmpi hangs-stripped.mpich blocked-static parallel-gcc-O2 parallel-clang-O0 \
	parallel-clang-O2 linked loaded.so bounce.so amdahl.mpich $(VALUES)
# These are named for their compiler, optimization and version of DWARF.
BUILDS = $(foreach level,O0 O2,$(level)-4 $(level)-5)
VALUES = $(foreach compiler,gcc clang g++ clang++ gfortran,$(addprefix values-$(compiler)-,$(BUILDS)))

all: $(addprefix $(OUT)/,$(PLAIN) $(VARIANTS))

# What a cross compiler builds for the arm64 guest.
ARM64_PLAIN = $(filter-out narrow corners,$(PLAIN))
ARM64_VARIANTS = split-nopie tricky-nopie split-static split-stripped library.so shapes leaves \
	files-static nest-static nest-dwarf4 nest-split hinder.so faults.so contends-static heap \
	heap-static inside-stripped blocked-static linked loaded.so bounce.so regions.gcc \
	inside-gcc-O0 values-gcc-O2-5 values-g++-O2-5
arm64: FLAGS += -mbranch-protection=standard
arm64: $(addprefix $(OUT)/,$(ARM64_PLAIN) $(ARM64_VARIANTS))

$(OUT)/%: %.c program.h
	$(CC) $(FLAGS) -o $@ $< -ldl
$(OUT)/tricky $(OUT)/tricky-nopie: tricky_x86_64.h tricky_arm64.h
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
$(OUT)/amdahl.%: amdahl.c program.h
	mpicc.$* $(FLAGS) -o $@ $<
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
	$(subst gcc,$(CC),$*) $(FLAGS) -fopenmp -o $@ $<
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

part = $(word $1,$(subst -, ,$*))
$(OUT)/inside-stripped: inside.c program.h
	$(CC) $(FLAGS) -g0 -o $@ $<
$(OUT)/inside-%: inside.c program.h
	$(subst gcc,$(CC),$(call part,1)) $(FLAGS) -$(call part,2) -o $@ $<
$(OUT)/parallel-%: parallel.c program.h
	$(call part,1) $(FLAGS) -$(call part,2) -fopenmp -o $@ $<
$(OUT)/hangs.%: hangs.c program.h
	mpicc.$* $(FLAGS) -o $@ $<
$(OUT)/hangs-stripped.%: hangs.c program.h
	mpicc.$* $(FLAGS) -g0 -s -o $@ $<
$(OUT)/linked: linked.c program.h $(OUT)/settings.so
	$(CC) $(FLAGS) -o $@ $< -L$(OUT) -l:settings.so '-Wl,-rpath,$$ORIGIN' -ldl
$(OUT)/loaded.so: settings.c
	$(CC) $(FLAGS) -shared -fPIC -Dsetting=loaded_setting -Dlibrary_count=loaded_count \
		-Dlibrary_count_up=loaded_count_up -o $@ $<

AS_NAMED = -$(call part,1) -gdwarf-$(call part,2)
$(OUT)/values-gcc-%: values/in_c.c values/park.h
	$(CC) $(FLAGS) $(AS_NAMED) -o $@ $<
$(OUT)/values-clang-%: values/in_c.c values/park.h
	clang $(FLAGS) $(AS_NAMED) -o $@ $<
$(OUT)/values-g++-%: values/in_cpp.cpp values/park.h
	$(CXX) $(FLAGS) $(AS_NAMED) -o $@ $<
$(OUT)/values-clang++-%: values/in_cpp.cpp values/park.h
	clang++ $(FLAGS) $(AS_NAMED) -o $@ $<
$(OUT)/values-gfortran-%: values/in_fortran.f90
	mkdir -p $@.modules
	gfortran -g $(AS_NAMED) -J $@.modules -o $@ $<
