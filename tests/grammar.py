"""Random text from a grammar, for the tests that make up programs."""

import re


def expander(grammar, free_depth):
    """Each word of the grammar becomes one of its options; from `free_depth` on, one of the first three."""

    def expand(text, rng, depth=0):
        def alternative(match):
            options = re.split(r";\s+", grammar[match[0]])
            return expand(rng.choice(options if depth < free_depth else options[:3]), rng, depth + 1)

        return re.sub("|".join(grammar), alternative, text)

    return expand
