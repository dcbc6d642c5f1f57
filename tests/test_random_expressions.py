"""Seeded random expressions with a program's names. What the C compiler makes of each must be what
expPrint shows, and what a probe computes inside the process."""

import random
import subprocess

from harness import Program, by

SOURCE = """
#include <math.h>
#include <stdio.h>
#include <unistd.h>
struct node {{ short small; unsigned bits : 5; int sign : 3; double real; long row[4]; struct node *next; }};
struct node last = {{ -7, 19, -3, 0.375, {{ 1, -20, 300, 1L << 40 }}, &last }};
struct node first = {{ 12, 2, 1, -41.5, {{ 0, 5, -6, 77 }}, &last }};
unsigned char byte = 200;
unsigned long big = 0xfedcba9876543210;
float single = 2.25f;
int table[2][4] = {{ {{ 3, 1, 4, 1 }}, {{ -5, 9, -2, 6 }} }};
__attribute__((noipa)) void report(struct node *node, int count, double share) {{ {prints} }}
// A hook must not depend on what lies on the stack.
__attribute__((noipa)) void soil_stack(void)
{{
    volatile char below[8192];
    for (int i = 0; i < sizeof(below); i++)
        below[i] = 0x55;
}}
int main(void)
{{
    printf("ready %d\\n", getpid());
    while (!fflush(stdout) && getchar() != EOF) {{
        soil_stack();
        report(&first, -9, 0.625);
    }}
}}
"""
WHOLE = ["byte", "first.small", "last.bits", "first.next->sign", "(*first.next).small", "3", "17"]
REAL = ["single", "first.real", "first.next->next->real", "0.5", "1e3"]


class Generator:
    """Each method gives an expression twice: as expsh takes it, and in C, where casts give every
    integer the 64 bits that it has in expsh."""

    def __init__(self, seed, whole=(), real=()):
        self.choice = random.Random(seed).choice
        self.whole_names, self.real_names = [*WHOLE, *whole], [*REAL, *real]

    def combine(self, forms, depth):
        form, *kinds = self.choice(forms)
        ours, theirs = zip(*(kind(depth - 1) for kind in kinds))
        return f"({form.format(*ours)})", f"({form.format(*theirs)})"

    def whole(self, depth):
        if depth <= 0:
            name = self.choice(self.whole_names)
            return name, f"(long){name}"
        whole, real = self.whole, self.real
        forms = [(f"{{}} {sign} {{}}", whole, whole) for sign in "+ - * & | ^ < == && ||".split()]
        forms += [
            ("{} / ({} & 7 | 8)", whole, whole),
            ("{} % ({} & 7 | 8)", whole, whole),
            ("{} >> ({} & 7)", whole, whole),
            ("big >> ({} & 63)", whole),
            ("big > {}", whole),
            ("big % ({} & 255 | 3)", whole),
            ("{} ? {} : {}", whole, whole, whole),
            ("first.next->row[{} & 3]", whole),
            ("table[{} & 1][{} & 3]", whole, whole),
            ("*(first.row + ({} & 3))", whole),
            ("(short){}", whole),
            ("-{}", whole),
            ("~{}", whole),
            ("{} <= {}", real, real),
            ("!isnan({} / 0.0 * 0)", real),
        ]
        ours, theirs = self.combine(forms, depth)
        return f"((long){ours})", f"((long){theirs})"

    def real(self, depth):
        if depth <= 0:
            name = self.choice(self.real_names)
            return name, f"(double){name}"
        whole, real = self.whole, self.real
        forms = [(f"{{}} {sign} {{}}", real, real) for sign in "+-*"]
        forms += [("{} / 4", real), ("fabs({})", real), ("{} * {}", whole, real), ("-{}", real)]
        return self.combine(forms, depth)


def start_with(cluster, host, started, name, pairs, formats):
    prints = "".join(f'printf("{form}\\n", {text});' for (_, text), form in zip(pairs, formats))
    subprocess.run(
        ["gcc", "-g", "-O2", "-fwrapv", "-w", "-xc", "-", "-lm", "-o", cluster.shared / name],
        input=SOURCE.format(prints=prints),
        text=True,
        check=True,
    )
    started.append(Program([f"/srv/{name}"], host))
    return started[-1]


def test_print_agrees_with_the_compiler(cluster, sh, host, started):
    generator = Generator(1)
    pairs = [generator.whole(3) for _ in range(200)] + [generator.real(3) for _ in range(100)]
    program = start_with(cluster, host, started, "printed", pairs, ["%ld"] * 200 + ["%.17g"] * 100)
    program.send("")
    expected = [kind(program.line()) for kind in [int] * 200 + [float] * 100]
    sh(f"expCreate {program.target}")
    for (text, _), value in zip(pairs, expected):
        [row] = sh(f"expPrint {text}")
        assert type(value)(row["text"]) == value, text


def test_probes_agree_with_the_compiler(cluster, sh, host, started):
    generator = Generator(2, ["count", "node->small", "node->next->bits"], ["share", "node->real"])
    pairs = [generator.whole(3) for _ in range(48)]
    program = start_with(cluster, host, started, "probed", pairs, ["%ld"] * len(pairs))
    sh(f"expCreate -v running {program.target}")
    for first in range(0, len(pairs), 8):
        numbers = range(first, first + 8)
        actions = "; ".join(f"@v{number} = sum({pairs[number][0]})" for number in numbers)
        [probe] = sh(f"setProbe 'report:entry {{ {actions} }}'")
        program.send("")
        expected = [int(program.line()) for _ in pairs]
        found = by(sh("expView probe"), "aggregation", "value")
        for number in numbers:
            assert found[f"@v{number}"] == expected[number], pairs[number][0]
        sh(f"clearProbe {probe['id']}")
