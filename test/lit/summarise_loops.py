"""Reads `graft opt --emit asm`, and sums up each kernel's innermost loops of multiply-adds."""

import re
import sys

VECTOR = re.compile(r"vfmadd\w+ps\s.*%([xyz]mm)\d+(?: \{%k\d\})?$|fmla\s+v\d+\.(4s)")
SCALAR = re.compile(r"vfmadd\w+ss\s|fmadd\s|fmla\s+s\d")
SPILL = re.compile(r"(?:16|32|64)-byte (?:Folded )?(?:Spill|Reload)")


def innermost_loops(kernel):
    """LLVM's comments say which loop each basic block belongs to."""
    for function in kernel.split(".Lfunc_end"):
        blocks = re.split(r"^(?=\.LBB\w+:|(?:#|//) %bb\.\d+:)", function, flags=re.MULTILINE)
        for header in blocks:
            if "Inner Loop Header" in header:
                name = re.match(r"\.L(\w+)", header)[1]
                yield header + "".join(block for block in blocks if f"Header={name} " in block)


for kernel in sys.stdin.read().split("// kernel ")[1:]:
    widths, scalar, spills, most = set(), 0, 0, 0
    for loop in innermost_loops(kernel):
        lines = (line.split("#")[0].rstrip() for line in loop.splitlines())
        found = [match[1] or match[2] for match in map(VECTOR.search, lines) if match]
        scalar += len(SCALAR.findall(loop))
        if found:
            widths.update(found)
            spills += len(SPILL.findall(loop))
            most = max(most, len(found))
    name, vectors = kernel.splitlines()[0], " ".join(sorted(widths))
    print(f"{name}: up to {most} multiply-adds a pass on {vectors},", end=" ")
    print(f"{scalar} scalar, {spills} spills")
