# Builds the test programs into $(OUT). They are never built with sanitizers, which use ptrace.
FLAGS = -O2 -g -pthread -D_GNU_SOURCE -Wall -Wextra -Werror -fno-optimize-sibling-calls \
	-I../../include
PLAIN = $(filter-out library ranks hinder faults,$(basename $(wildcard *.c)))
VARIANTS = split-nopie tricky-nopie split-static split-stripped split-lld library.so shapes leaves \
	files-static nest-static nest-lld blend-lld nest-dwarf4 nest-split orbit relax \
	ranks.openmpi ranks.mpich hinder.so faults.so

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
