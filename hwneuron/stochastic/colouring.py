"""Which p-bits may update on the same clock."""

import heapq
from collections.abc import Collection, Sequence


def update_groups(neighbours: Sequence[Collection[int]], lanes: int) -> list[list[int]]:
    """Groups of at most `lanes` nodes, in which no two are neighbours: the graph's colours, cut to size."""
    colours: list[list[int]] = []
    seen: list[set[int]] = [set() for _ in neighbours]  # the colours among each node's neighbours
    # The most constrained node goes first (DSATUR), which needs only two colours where two are enough.
    waiting, done = sorted((0, -len(others), node) for node, others in enumerate(neighbours)), set[int]()
    while waiting:
        *_, node = heapq.heappop(waiting)
        if node in done:
            continue
        done.add(node)
        colour = min(set(range(len(colours) + 1)) - seen[node])
        colours += [[]] * (colour == len(colours))
        colours[colour].append(node)
        for other in neighbours[node]:
            if other not in done and colour not in seen[other]:
                seen[other].add(colour)
                heapq.heappush(waiting, (-len(seen[other]), -len(neighbours[other]), other))
    cuts = [(sorted(members), -(-len(members) // lanes)) for members in colours]
    return [members[part::parts] for members, parts in cuts for part in range(parts)]
