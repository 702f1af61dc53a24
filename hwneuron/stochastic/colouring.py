"""Which p-bits may update on the same clock."""

from collections.abc import Collection, Sequence


def update_groups(neighbours: Sequence[Collection[int]], lanes: int) -> list[list[int]]:
    """Groups of at most `lanes` nodes, in which no two are neighbours: the graph's colours, cut to size."""
    colours: list[list[int]] = []
    seen: list[set[int]] = [set() for _ in neighbours]  # the colours among each node's neighbours
    waiting = set(range(len(neighbours)))
    while waiting:
        # The most constrained node goes first (DSATUR), which needs only two colours where two are enough.
        node = max(waiting, key=lambda i: (len(seen[i]), len(neighbours[i]), -i))
        waiting.remove(node)
        colour = min(set(range(len(colours) + 1)) - seen[node])
        colours += [[]] * (colour == len(colours))
        colours[colour].append(node)
        for other in neighbours[node]:
            seen[other].add(colour)
    cuts = [(sorted(members), -(-len(members) // lanes)) for members in colours]
    return [members[part::parts] for members, parts in cuts for part in range(parts)]
