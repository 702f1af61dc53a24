"""What accuracy costs: the same ports, with looser and looser error limits."""

import hwneuron as hw

for max_error in (2**-9, 2**-7, 2**-5):
    summary = hw.build("gelu", input="s12f8", output="s12f8", max_error=max_error, effort="low").summary()
    print(f"worst error {summary['error']['worst']:.5f} in about {summary['estimated_luts']} LUT4s")
