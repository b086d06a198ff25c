"""How much a file may hold. Each limit is checked before the memory is spent."""

MOST = {"bytes": 4_000_000_000, "steps": 20_000_000, "values": 200_000_000, "episodes": 1_000_000, "columns": 20_000}
"""Steps and values are limited in formats that compress, where a small file can unpack to a huge one."""


def within_limits(**counts: int) -> None:
    for name, count in counts.items():
        if count > MOST[name]:
            raise ValueError(f"expected at most {MOST[name]:,} {name} in a file of demonstrations, got {count:,}")
