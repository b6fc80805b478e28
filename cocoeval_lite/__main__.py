import gc

YOUNG_OBJECTS = 100_000  # Between collections. Imports and parsing make many, and no garbage.


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    from cocoeval_lite import _cli

    _cli.main()


if __name__ == "__main__":
    main()
